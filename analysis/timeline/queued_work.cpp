#include "analysis/timeline/queued_work.hpp"

#include <algorithm>

namespace gpuopt::timeline {
namespace {

namespace call_flags = protocol::call_flags;
using protocol::Effect;

constexpr std::size_t kMaxQueues = 64;
// One handle names a different stream in each thread, so only a wait for the device covers it.
constexpr std::uint64_t kPerThreadStream = 2;

}  // namespace

QueueTally::Covers QueueTally::cover_of(std::uint16_t wait, std::string_view name) {
  if (wait >= covers_.size()) covers_.resize(wait + 1);
  if (covers_[wait] != Covers::kNotKnown) return covers_[wait];
  const auto named = [name](std::string_view part) { return name.find(part) != name.npos; };
  return covers_[wait] = named("Event")                    ? Covers::kEvent
                         : named("Ctx") || named("Device") ? Covers::kDevice
                                                           : Covers::kStream;
}

QueueTally::Queue& QueueTally::queue_of(const protocol::CallRecord& call) {
  const auto find = [&](std::uint64_t stream) {
    return std::ranges::find_if(queues_, [&](const Queue& queue) {
      return queue.device == call.device && queue.stream == stream;
    });
  };
  auto found = find(call.stream);
  if (found != queues_.end()) return *found;
  const std::uint64_t stream = queues_.size() < kMaxQueues ? call.stream : kPerThreadStream;
  found = find(stream);
  return found != queues_.end() ? *found : queues_.emplace_back(Queue{call.device, stream});
}

// Another thread's later work may have been read first, and the wait did not cover that.
void QueueTally::drain(const protocol::CallRecord& wait, bool whole_device) {
  std::erase_if(queues_, [&](const Queue& queue) {
    return queue.device == wait.device && queue.last_ns <= wait.start_ns &&
           (whole_device || (queue.stream == wait.stream && wait.stream != kPerThreadStream));
  });
}

[[gnu::flatten]] void QueueTally::add(const protocol::CallRecord& call, std::string_view name) {
  const bool waited =
      (call.flags & (call_flags::kBlocking | call_flags::kWaitSkipped)) == call_flags::kBlocking;
  if (call.effect == Effect::kWait) {
    const Covers covers = cover_of(call.call, name);
    if (covers != Covers::kEvent) drain(call, covers == Covers::kDevice);
  } else if (call.effect == Effect::kCopy && waited) {
    // A small blocking upload can return ahead of its stream's earlier work.
    if (call.transfer.direction == protocol::Direction::kDeviceToHost) drain(call, false);
  } else if (call.effect == Effect::kCopy || call.effect == Effect::kLaunch) {
    Queue& queue = queue_of(call);
    queue.last_ns = std::max(queue.last_ns, call.end_ns);
    ++(call.effect == Effect::kLaunch ? queue.work.launches : queue.work.transfers);
  }
}

QueuedWork QueueTally::total() const {
  QueuedWork sum;
  for (const Queue& queue : queues_) {
    sum.launches += queue.work.launches;
    sum.transfers += queue.work.transfers;
  }
  return sum;
}

}  // namespace gpuopt::timeline

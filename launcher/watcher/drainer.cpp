#include "launcher/watcher/drainer.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace gpuopt::watcher {
namespace {

constexpr std::size_t kMostBacklogBytes = std::size_t{64} << 20;
constexpr std::chrono::microseconds kShortestPause{500};
// A ring must hold a burst that begins just after a pause does.
constexpr std::chrono::microseconds kLongestPause{10'000};
constexpr double kBusyShare = 1.0 / 16;

std::size_t bytes_in(std::span<const Batch> batches) {
  std::size_t bytes = 0;
  for (const Batch& batch : batches) bytes += batch.size();
  return bytes;
}

}  // namespace

Drainer::Drainer() : thread_([this] { run(); }) {}

Drainer::~Drainer() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Drainer::add(SegmentReader& segment) {
  const std::lock_guard lock(mutex_);
  backlogs_.try_emplace(&segment);
  changed_.notify_one();
}

void Drainer::remove(SegmentReader& segment) {
  const std::lock_guard lock(mutex_);
  backlog_bytes_ -= bytes_in(backlogs_.at(&segment));
  backlogs_.erase(&segment);
}

std::vector<Batch> Drainer::take(SegmentReader& segment) {
  const std::lock_guard lock(mutex_);
  std::vector<Batch> batches = std::exchange(backlogs_.at(&segment), {});
  backlog_bytes_ -= bytes_in(batches);
  segment.drain(batches);
  return batches;
}

std::size_t Drainer::backlog_bytes() {
  const std::lock_guard lock(mutex_);
  return backlog_bytes_;
}

double Drainer::drain_all() {
  double fullest = 0;
  for (auto& [segment, batches] : backlogs_) {
    if (backlog_bytes_ >= kMostBacklogBytes) break;
    const std::size_t earlier = batches.size();
    fullest = std::max(fullest, segment->drain(batches));
    backlog_bytes_ += bytes_in(std::span(batches).subspan(earlier));
  }
  return fullest;
}

void Drainer::run() {
  std::unique_lock lock(mutex_);
  auto pause = kShortestPause;
  while (!stopping_) {
    if (backlogs_.empty()) {
      changed_.wait(lock);
      continue;
    }
    pause = drain_all() > kBusyShare ? kShortestPause : std::min(pause * 2, kLongestPause);
    changed_.wait_for(lock, pause);
  }
}

}  // namespace gpuopt::watcher

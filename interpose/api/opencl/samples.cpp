#include "interpose/api/opencl/samples.hpp"

#include <algorithm>

#include "interpose/optimize/upkeep.hpp"
#include "interpose/record/allowance.hpp"
#include "interpose/record/timeline.hpp"

namespace gpuopt::api::opencl {
namespace {

using protocol::Counter;

constexpr std::size_t kMostPending = 128;

struct Sample {
  std::shared_ptr<Queue> queue;
  cl_event event;
  protocol::DeviceTimeRecord record;
  record::AskingPace pace{};
};

// Whoever has taken a sample out owns it, so the lock is never held across a call into the runtime.
class Samples {
 public:
  template <typename Predicate>
  std::vector<Sample> take_if(Predicate predicate) {
    std::vector<Sample> taken;
    const std::lock_guard lock(mutex_);
    std::erase_if(pending_, [&](const Sample& sample) {
      const bool is_taken = predicate(sample);
      if (is_taken) taken.push_back(sample);
      return is_taken;
    });
    count = pending_.size();
    return taken;
  }

  // False when another thread has meanwhile dropped all of its like.
  bool put(const Sample& sample) {
    const std::lock_guard lock(mutex_);
    if (is_stopped || sample.queue->references.load() == 0) return false;
    pending_.push_back(sample);
    count = pending_.size();
    return true;
  }

  std::atomic<std::size_t> count = 0;
  std::atomic<bool> is_stopped = false;

 private:
  std::mutex mutex_;
  std::vector<Sample> pending_;  // oldest first
};

record::Allowance& allowance() {
  return record::Allowances::get().events;
}

void discard(record::Call& call, const Sample& sample) {
  call.count(Counter::kTimingDiscarded);
  sample.queue->context->runtime.release_event(sample.event);
}

// False while it has not ended.
bool collect(record::Call& call, const Sample& sample) {
  const std::uint64_t start_ns = record::now_ns();
  const Runtime& runtime = sample.queue->context->runtime;
  const auto status = query<cl_int>(runtime.event_info, sample.event,
                                    CL_EVENT_COMMAND_EXECUTION_STATUS, CL_INVALID_EVENT);
  const bool has_ended = status <= CL_COMPLETE;
  if (has_ended) {
    const auto time = [&](cl_profiling_info name) {
      return status == CL_COMPLETE ? query<cl_ulong>(runtime.profiling_info, sample.event, name)
                                   : 0;
    };
    const cl_ulong began = time(CL_PROFILING_COMMAND_START);
    const cl_ulong ended = time(CL_PROFILING_COMMAND_END);
    if (began != 0 && ended >= began) {
      record::record_sample(call, sample.record, ended - began);
      runtime.release_event(sample.event);
    } else {
      discard(call, sample);
    }
  }
  allowance().charge_since(start_ns);
  return has_ended;
}

[[gnu::noinline]] void collect_due(record::Call& call, Samples& samples, const Queue* finished) {
  const std::uint64_t time_ns = record::now_ns();
  const auto is_due = [&](const Sample& sample) {
    return sample.queue.get() == finished || sample.pace.is_due(time_ns);
  };
  std::vector<const Queue*> busy;
  for (Sample& sample : samples.take_if(is_due)) {
    const bool is_behind = std::ranges::count(busy, sample.queue.get()) != 0;
    if (!is_behind && collect(call, sample)) continue;
    if (!is_behind) busy.push_back(sample.queue.get());
    sample.pace.note_unfinished(time_ns);
    if (!samples.put(sample)) discard(call, sample);
  }
}

Samples* samples_to_ask_about(const record::Call& call) {
  auto* samples = loader::existing<Samples>();
  const bool has_any = samples != nullptr && samples->count.load() != 0;
  return has_any && !optimize::is_exiting() && call.is_in_this_process() ? samples : nullptr;
}

}  // namespace

bool wants_sample(record::Call& call, const Queue& queue, std::uint64_t kind) {
  if (!queue.profiles || !record::wants_sample(call, kind)) return false;
  auto& samples = loader::per_process<Samples>();
  if (samples.count.load() >= kMostPending / 2) collect_samples(call);
  return samples.count.load() < kMostPending && !samples.is_stopped && !optimize::is_exiting();
}

void add_sample(record::Call& call, const std::shared_ptr<Queue>& queue, cl_event event,
                bool is_programs) {
  // What making an event is taken to add to the program's call.
  constexpr std::uint64_t kEventCostNs = 2'000;
  const std::uint64_t start_ns = record::now_ns();
  if (is_programs && queue->context->runtime.retain_event(event) != CL_SUCCESS) return;
  const Sample sample{queue, event, record::describe_sample(call)};
  if (sample.record.effect == protocol::Effect::kOther) {
    queue->context->runtime.release_event(event);
  } else if (!loader::per_process<Samples>().put(sample)) {
    discard(call, sample);
  }
  allowance().charge_since(start_ns);
  allowance().charge(kEventCostNs);
}

void collect_samples(record::Call& call, const Queue* finished) {
  if (Samples* samples = samples_to_ask_about(call)) collect_due(call, *samples, finished);
}

void drop_samples(record::Call& call, const void* object) {
  Samples* samples = samples_to_ask_about(call);
  if (samples == nullptr) return;
  const auto is_meant = [&](const Sample& sample) {
    return object == nullptr || object == sample.event || object == sample.queue->handle ||
           object == sample.queue->context->handle;
  };
  for (const Sample& sample : samples->take_if(is_meant)) {
    if (!collect(call, sample)) discard(call, sample);
  }
}

void stop_sampling(record::Call& call) {
  loader::per_process<Samples>().is_stopped = true;
  drop_samples(call);
}

}  // namespace gpuopt::api::opencl

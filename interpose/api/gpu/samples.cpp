#include "interpose/api/gpu/samples.hpp"

#include <algorithm>
#include <cstdlib>

#include "interpose/api/gpu/sample_store.hpp"
#include "interpose/record/allowance.hpp"
#include "interpose/record/exact_timing.hpp"
#include "interpose/record/timeline.hpp"

namespace gpuopt::gpu {
namespace {

using optimize::Gate;
using optimize::Progress;
using optimize::StreamId;
using protocol::Counter;

// What two events are taken to cost the device, which no host clock shows.
constexpr std::uint64_t kDeviceCostNs = 3'000;

record::Allowance& allowance() {
  return record::Allowances::get().events;
}

bool may_ask(Scope& scope, const Gate::Addition& addition, const Context* context) {
  return addition.allowed() && scope.state.vendor() != nullptr && context != nullptr &&
         context->is_usable() && scope.call.is_in_this_process();
}

// With one of these set, every call returns only once its work has ended.
bool every_call_blocks() {
  static constinit std::atomic<int> known = -1;
  if (known.load() < 0) {
    const char* names[] = {"CUDA_LAUNCH_BLOCKING", "HIP_LAUNCH_BLOCKING", "AMD_SERIALIZE_KERNEL",
                           "AMD_SERIALIZE_COPY"};
    known.store(std::ranges::any_of(names, [](auto name) {
      const char* value = std::getenv(name);
      return value != nullptr && std::strtol(value, nullptr, 10) != 0;
    }));
  }
  return known.load() != 0;
}

// In an idle stream the first event ends at once, so the sample includes the time that the host
// took to submit the work. What that always takes is subtracted, here or by the analysis. A call
// that took far longer, to load its kernel or because the thread lost its processor, spoils a
// sample of about that length.
std::optional<std::uint64_t> duration_of(Timers& timers) {
  constexpr std::uint64_t kLongestUsualCallNs = 100'000;
  const std::optional<float> milliseconds =
      timers.context->device.milliseconds_between(timers.start, timers.stop);
  if (!milliseconds || !(*milliseconds > 0)) return std::nullopt;
  const auto measured_ns = static_cast<std::uint64_t>(static_cast<double>(*milliseconds) * 1e6);
  if (timers.idle_ns > kLongestUsualCallNs && measured_ns > timers.idle_ns / 2 &&
      measured_ns < timers.idle_ns * 10) {
    return std::nullopt;
  }
  // A sample that is shorter than the submission cannot have included it.
  if (measured_ns <= timers.latency_ns) return measured_ns;
  const std::uint64_t latency_ns = std::min(timers.latency_ns, measured_ns / 2);
  if (timers.was_idle) return measured_ns - latency_ns;
  timers.record.possible_latency_ns = static_cast<std::uint32_t>(latency_ns);
  return measured_ns;
}

// False while it has not ended.
bool collect(record::Call& call, Timers& timers) {
  const std::uint64_t start_ns = record::now_ns();
  const Progress progress = timers.context->device.event_progress(timers.stop);
  if (progress == Progress::kBusy) {
    timers.pace.note_unfinished(start_ns);
  } else if (const auto duration =
                 progress == Progress::kDone ? duration_of(timers) : std::nullopt) {
    record::record_sample(call, timers.record, *duration);
  } else {
    call.count(Counter::kTimingDiscarded);
  }
  allowance().charge_since(start_ns);
  return progress != Progress::kBusy;
}

}  // namespace

// The stream must be one that the driver will accept, so that only the program's call can fail.
void Sample::consider(std::uint64_t kind, Manner manner) {
  if (!record::keeps_timeline() || record::exact_timing_is_on() || !scope_.may_be_sampled ||
      stream_.context == nullptr || scope_.state.gate.is_capturing() ||
      !record::wants_sample(scope_.call, kind) || stream_.context != scope_.context() ||
      !optimize::is_optimising()) {
    return;
  }
  if (stream_.id.handle != kLegacyStream && stream_.id.handle != kPerThreadStream) {
    const std::optional<StreamInfo> known = scope_.state.streams.find(stream_.id.handle);
    if (!known || known->context != stream_.context) return;
  }
  const Vendor* vendor = scope_.state.vendor();
  if (vendor == nullptr || scope_.state.held_stream.load(std::memory_order_relaxed) != 0 ||
      (stream_.id.handle == kPerThreadStream && !vendor->events_outlive_streams())) {
    return;
  }
  manner_ = manner;
  scope_.sample = this;
}

bool Sample::start() {
  auto& store = loader::per_process<SampleStore>();
  if (store.is_crowded()) collect_samples(scope_);
  const Gate::Addition addition(scope_.state.gate, scope_.call.thread());
  if (!may_ask(scope_, addition, stream_.context)) return false;
  const std::uint64_t start_ns = record::now_ns();
  timers_ = store.take_spare(*stream_.context);
  if (timers_ != nullptr && !stream_.context->device.record(timers_->start, stream_.id.handle)) {
    store.put_spare(std::exchange(timers_, nullptr));
  }
  allowance().charge_since(start_ns);
  return timers_ != nullptr;
}

void Sample::stop(std::uint64_t began_ns) {
  // Longer than any driver takes to submit a launch, so that an odd first call does no harm.
  constexpr std::uint64_t kMostLatencyNs = 10'000;
  const std::uint64_t returned_ns = scope_.call.stop_clock();
  const Gate::Addition addition(scope_.state.gate, scope_.call.thread());
  if (!may_ask(scope_, addition, stream_.context)) return;
  optimize::Device& device = stream_.context->device;
  timers_->is_whole = device.record(timers_->stop, stream_.id.handle);
  const std::uint64_t stopped_ns = record::now_ns();
  if (manner_ == Manner::kQueues || manner_ == Manner::kMayBlock) {
    std::atomic<std::uint64_t>& least_ns = loader::per_process<SampleStore>().least_call_ns;
    least_ns.store(std::min(least_ns.load(), returned_ns - began_ns));
    timers_->latency_ns = std::min(least_ns.load(), kMostLatencyNs);
    timers_->was_idle = device.event_progress(timers_->start) == Progress::kDone;
    if (timers_->was_idle && manner_ == Manner::kQueues && !every_call_blocks())
      timers_->idle_ns = stopped_ns - began_ns;
  }
  allowance().charge_since(returned_ns);
  allowance().charge(kDeviceCostNs);
}

// After a failure nothing more is called: HIP would forget the program's error.
Status Sample::around(const Original& original) {
  if (!start()) return original();
  const std::uint64_t began_ns = record::now_ns();
  const Status status = original();
  if (status == kSuccess) stop(began_ns);
  return status;
}

void Sample::hand_over() {
  Timers* timers = std::exchange(timers_, nullptr);
  if (!scope_.call.is_in_this_process()) return;
  auto& store = loader::per_process<SampleStore>();
  if (!timers->is_whole) {
    scope_.call.count(Counter::kTimingDiscarded);
    const Trailing lone{stream_.context, 0, timers->start};
    store.put_spare(timers);
    store.add_trailing(lone);
    return;
  }
  const bool has_waited = manner_ == Manner::kBlocks || every_call_blocks();
  if (has_waited || manner_ == Manner::kMayBlock)
    store.add_trailing({stream_.context, has_waited ? timers->start : 0, timers->stop});
  timers->stream = stream_.id;
  timers->record = record::describe_sample(scope_.call);
  store.put_pending(timers);
}

void collect_samples(Scope& scope, const Ended& ended) {
  auto* store = loader::existing<SampleStore>();
  if (store == nullptr || !store->has_pending() || scope.state.vendor() == nullptr) return;
  const Gate::Addition addition(scope.state.gate, scope.call.thread());
  Context* context = addition.allowed() ? scope.context() : nullptr;
  if (!may_ask(scope, addition, context)) return;
  const std::uint64_t time_ns = record::now_ns();
  std::vector<Timers*> pending = store->take_pending(scope.call, *context);
  std::vector<StreamId> busy;
  std::erase_if(pending, [&](Timers* timers) {
    const auto is_its_stream = [&](const StreamId& id) { return id.is(timers->stream); };
    if (std::ranges::any_of(busy, is_its_stream)) return false;
    const bool is_covered = ended.is_everything || (ended.stream && is_its_stream(*ended.stream));
    if ((is_covered || timers->pace.is_due(time_ns)) && collect(scope.call, *timers)) {
      store->put_spare(timers);
      return true;
    }
    busy.push_back(timers->stream);
    return false;
  });
  store->put_back(pending);
}

void forget_samples_in(Scope& scope, Address stream) {
  auto* store = loader::existing<SampleStore>();
  const Vendor* vendor = scope.state.vendor();
  if (store != nullptr && vendor != nullptr && !vendor->events_outlive_streams())
    scope.call.count(Counter::kTimingDiscarded, store->drop_stream(stream));
}

// While the first event has not ended, neither has the program's earlier work, so the answer
// stands. The polling is bounded, since another thread's work may lie between the two events.
bool let_trailing_events_end(Scope& scope, Address stream) {
  constexpr std::uint64_t kPatienceNs = 10'000'000;
  constexpr std::uint64_t kPatienceForLoneEventNs = 100'000;
  auto* store = loader::existing<SampleStore>();
  if (store == nullptr || !store->has_trailing()) return false;
  const Gate::Addition addition(scope.state.gate, scope.call.thread());
  Context* context = addition.allowed() ? scope.stream(stream).context : nullptr;
  if (!may_ask(scope, addition, context)) return true;
  const std::uint64_t began_ns = record::now_ns();
  for (const Trailing& trailing : store->trailing_in(*context)) {
    const std::uint64_t start_ns = record::now_ns();
    const bool is_lone = trailing.first == 0;
    if (is_lone || context->device.event_progress(trailing.first) == Progress::kDone) {
      const std::uint64_t deadline_ns =
          began_ns + (is_lone ? kPatienceForLoneEventNs : kPatienceNs);
      while (context->device.event_progress(trailing.last) == Progress::kBusy &&
             record::now_ns() < deadline_ns) {
      }
    }
    store->remove_trailing(trailing.last);
    allowance().charge_since(start_ns, kPatienceNs);
  }
  return true;
}

}  // namespace gpuopt::gpu

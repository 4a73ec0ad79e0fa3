#include "interpose/record/call.hpp"

#include <algorithm>
#include <csignal>

#include "interpose/record/timeline.hpp"

namespace gpuopt::record {
namespace {

using protocol::Counter;
using protocol::Effect;
using protocol::MemoryKind;

bool is_on_device(MemoryKind kind) {
  return kind == MemoryKind::kDevice || kind == MemoryKind::kManaged;
}

template <typename Change>
void change_gauges(protocol::SegmentHeader& segment, const Allocation& allocation, Change change) {
  if (!is_on_device(allocation.kind)) {
    change(segment.pinned_bytes);
    return;
  }
  change(segment.device_bytes);
  if (allocation.device != protocol::kUnknownDevice) {
    change(segment.devices[allocation.device].live_bytes);
  }
}

std::uint32_t between(std::uint64_t from_ns, std::uint64_t to_ns) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(to_ns - from_ns, UINT32_MAX));
}

}  // namespace

[[gnu::flatten]] Call::Call(Thread& thread, std::uint16_t id, Layer layer, const void* target)
    : thread_(thread),
      outer_(thread.call),
      target_(target),
      id_(id),
      layer_(layer),
      named_by_outer_(outer_ != nullptr && outer_->layer_ == Layer::kNaming),
      is_metered_(layer == Layer::kActing && thread.metered.picks() && keeps_timeline()) {
  thread.call = this;
  record_.call = named_by_outer_ ? outer_->id_ : id;
  record_.device = protocol::kUnknownDevice;
  record_.start_ns = start_ns_;
}

[[gnu::flatten]] Call::~Call() {
  if (!named_by_outer_ && is_in_this_process()) {
    if (record_.end_ns == 0) record_.end_ns = now_ns();
    const bool has_failed = (record_.flags & protocol::call_flags::kFailed) != 0;
    thread_.lane.count_call(id_, has_failed, record_.end_ns - start_ns_);
    if (has_failed) {
      emit_failure();
    }
  }
  if (is_metered_) [[unlikely]]
    emit_hook_time();
  thread_.call = outer_;
  *thread_.errno_place = errno_;
}

void Call::emit_failure() {
  capture_site(false);
  emit();
}

// After a retry, the time before the last attempt is not all ours.
void Call::note_return() {
  is_metered_ = returned_ns_ == 0;
  returned_ns_ = now_ns();
}

void Call::emit_hook_time() {
  if (record_.effect == Effect::kOther ||
      (record_.flags & protocol::call_flags::kNotAsWritten) != 0 || returned_ns_ == 0 ||
      returned_ns_ > record_.end_ns || record_.start_ns != start_ns_ || !is_in_this_process()) {
    return;
  }
  // The three spans hold three readings of the clock. An ordinary call makes two, and the hook of
  // a naming layer above it two more.
  const std::uint64_t done_ns = now_ns();
  const std::uint64_t reading_ns = now_ns() - done_ns;
  const std::uint64_t tail_end_ns =
      named_by_outer_ ? done_ns + reading_ns : std::max(done_ns - reading_ns, record_.end_ns);
  const protocol::HookTimeRecord sample{{},
                                        between(start_ns_, forwarded_ns_),
                                        between(returned_ns_, record_.end_ns),
                                        between(record_.end_ns, tail_end_ns),
                                        record_.effect};
  thread_.lane.append(protocol::RecordType::kHookTime, sample);
}

// On a signal stack, addresses say nothing about the interrupted call.
void Call::forget_abandoned(Thread& thread) {
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_ONSTACK) == 0)
    thread.call = nullptr;
}

void Call::failed(std::int32_t status) {
  record_.status = status;
  record_.flags |= protocol::call_flags::kFailed;
}

std::uint64_t Call::stop_clock() {
  const std::uint64_t time_ns = now_ns();
  if (clock_is_stopped_) return time_ns;
  clock_is_stopped_ = true;
  // A call with several effects, such as a batch of copies, spends its time in the first.
  if (record_.end_ns != 0) record_.start_ns = record_.end_ns;
  return record_.end_ns = time_ns;
}

std::uint64_t Call::site() {
  capture_site(true);
  return record_.site;
}

// The clock stops before any unwind, so that our own cost is not charged to the program's call.
void Call::begin_effect(Effect effect, std::uint8_t device, std::uint64_t stream) {
  if (!clock_is_stopped_) stop_clock();
  clock_is_stopped_ = false;
  ++thread_.effects;
  record_.effect = effect;
  record_.device = device;
  record_.stream = stream;
}

void Call::capture_site(bool always, std::uint64_t kind) {
  if (record_.site == 0 && (always || thread_.sites.is_sampled(kind + record_.call))) {
    record_.site = thread_.sites.capture(thread_.lane);
  }
}

Allocation Call::allocated(std::uint64_t address, std::uint64_t bytes, MemoryKind kind,
                           std::uint8_t device) {
  begin_effect(Effect::kAllocate, device, 0);
  capture_site(true);
  note_block(address, bytes);
  const Allocation allocation{address, bytes, record_.end_ns, record_.site, kind, device};
  change_gauges(thread_.session.segment(), allocation, [&](auto& gauge) { gauge.add(bytes); });
  count(is_on_device(kind) ? Counter::kAllocations : Counter::kHostAllocations);
  if (is_on_device(kind)) count(Counter::kAllocatedBytes, bytes);
  if (kind == MemoryKind::kManaged) count(Counter::kManagedBytes, bytes);
  record_.memory = {address, bytes, allocation.allocated_ns, allocation.site, kind};
  emit();
  return allocation;
}

void Call::freed(const Allocation& allocation) {
  begin_effect(Effect::kFree, allocation.device, 0);
  capture_site(false);
  lost(allocation);
  count(is_on_device(allocation.kind) ? Counter::kFrees : Counter::kHostFrees);
  record_.memory = {allocation.address, allocation.bytes, allocation.allocated_ns, allocation.site,
                    allocation.kind};
  emit();
}

void Call::lost(const Allocation& allocation) {
  change_gauges(thread_.session.segment(), allocation,
                [&](auto& gauge) { gauge.subtract(allocation.bytes); });
}

void Call::copied(const protocol::TransferPayload& copy, std::uint8_t device,
                  std::uint64_t stream) {
  begin_effect(Effect::kCopy, device, stream);
  capture_site(copy.bytes >= kAlwaysUnwoundBytes);
  count(Counter::kCopies);
  count(Counter::kCopiedBytes, copy.bytes);
  using enum protocol::Direction;
  if (copy.direction == kHostToDevice) count(Counter::kUploadedBytes, copy.bytes);
  if (copy.direction == kDeviceToHost) count(Counter::kDownloadedBytes, copy.bytes);
  record_.transfer = copy;
  emit();
}

void Call::filled(std::uint64_t address, std::uint64_t bytes, std::uint8_t device,
                  std::uint64_t stream) {
  begin_effect(Effect::kSet, device, stream);
  capture_site(false);
  count(Counter::kSets);
  record_.transfer = {address, 0, bytes, protocol::Direction::kUnknown};
  emit();
}

void Call::launched(const KernelName* kernel, const LaunchShape& shape, std::uint8_t device,
                    std::uint64_t stream, bool* is_defined) {
  begin_effect(Effect::kLaunch, device, stream);
  const std::uint64_t key = kernel != nullptr ? kernel->key : 0;
  if (kernel != nullptr && (is_defined == nullptr || !*is_defined)) {
    const bool fits = thread_.sites.define_kernel(thread_.lane, key, kernel->text.c_str());
    if (is_defined != nullptr) *is_defined = fits;
  }
  capture_site(false, key);
  count(Counter::kLaunches);
  if ((record_.flags & protocol::call_flags::kGraph) != 0) count(Counter::kGraphLaunches);
  record_.launch = {.kernel = key, .grid = {}, .block = {}, .shared_bytes = shape.shared_bytes};
  std::ranges::copy(shape.grid, record_.launch.grid);
  std::ranges::copy(shape.block, record_.launch.block);
  emit();
}

void Call::waited(std::uint8_t device, std::uint64_t stream) {
  begin_effect(Effect::kWait, device, stream);
  capture_site(false);
  count(Counter::kWaits);
  emit();
}

}  // namespace gpuopt::record

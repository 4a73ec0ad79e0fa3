#include "interpose/api/gpu/copies.hpp"

#include "interpose/api/gpu/mirrors.hpp"
#include "interpose/api/gpu/transfer.hpp"
#include "interpose/optimize/address_scan.hpp"
#include "interpose/record/device_time.hpp"

namespace gpuopt::gpu {
namespace {

using optimize::Work;
using protocol::Counter;
using protocol::Direction;
using protocol::MemoryKind;
using Side = End::Side;

Place place_of(MemoryKind kind) {
  if (kind == MemoryKind::kDevice) return Place::kDevice;
  return kind == MemoryKind::kManaged ? Place::kManaged : Place::kPinned;
}

// Mapped, imported and module memory is not in our table, so the driver is asked about it.
Place ask_driver(Scope& scope, Address address) {
  Vendor* vendor = scope.state.vendor();
  if (vendor == nullptr || scope.state.gate.is_capturing()) return Place::kUnknown;
  return vendor->place_of(address);
}

Located locate(Scope& scope, End end) {
  if (end.side == Side::kArray) return {end.address, Place::kDevice, std::nullopt};
  Located located{end.address, Place::kUnknown, scope.state.pool.find(scope.call, end.address)};
  if (located.block) {
    located.place = place_of(located.block->allocation.kind);
    const Context* owner = located.block->context;
    if (located.place == Place::kDevice && owner != nullptr && owner != scope.context()) {
      scope.state.pool.note_peer_use();
    }
  } else if (end.side == Side::kUnified) {
    located.place = ask_driver(scope, end.address);
  } else {
    located.place = end.side == Side::kHost ? Place::kPageable : Place::kDevice;
  }
  return located;
}

void note_foreign_stream(Scope& scope, const StreamTarget& stream) {
  if (stream.context != scope.context()) scope.state.pool.note_peer_use();
}

// A blocking copy has finished with host memory on return, and any copy has with a pageable source.
Work work_of(const Transfer& copy, bool is_blocking) {
  if (copy.target.place != Place::kDevice)
    return is_blocking && copy.target.is_on_host() ? Work::kHarmless : Work::kHostWriter;
  const Place source = copy.source.place;
  const bool is_read = source == Place::kDevice || source == Place::kPageable ||
                       (is_blocking && source == Place::kPinned);
  return is_read ? Work::kHarmless : Work::kHostReader;
}

bool is_own_device_memory(const Located& located, const StreamTarget& stream) {
  return located.place == Place::kDevice && located.block &&
         (located.block->context == stream.context || located.block->context == nullptr);
}

// Fast mode must learn of a host address that reaches the device inside a descriptor.
void scan_if_small_upload(Scope& scope, const Transfer& copy) {
  if (scope.debt == nullptr || copy.bytes > optimize::kMostScannedBytes ||
      !copy.source.is_on_host() || copy.target.is_on_host() || !copy.source.may_be_read()) {
    return;
  }
  optimize::scan_upload(scope.state.pool, scope.call.thread(),
                        reinterpret_cast<const void*>(copy.source.address), copy.bytes);
}

void record_copy(Scope& scope, const Transfer& copy, const StreamTarget& stream, bool is_blocking) {
  if (scope.was_captured(stream)) return;
  note_if_late_write(copy, is_blocking);
  namespace flags = protocol::call_flags;
  const bool host_waits = is_blocking && copy.direction() != Direction::kDeviceToDevice;
  scope.call.add_flags((host_waits ? flags::kBlocking : 0) |
                       (copy.has_pageable_end() ? flags::kPageable : 0));
  if (copy.is_between_devices()) {
    scope.call.add_flags(flags::kPeer);
    scope.call.count(Counter::kPeerCopies);
    scope.call.count(Counter::kPeerBytes, copy.bytes);
  }
  scope.call.copied({copy.target.address, copy.source.address, copy.bytes, copy.direction()},
                    stream.device(), stream.id.handle);
  note_foreign_stream(scope, stream);
  stream.submitted(work_of(copy, is_blocking));
}

// For a copy that has succeeded.
void hash_if_download(Scope& scope, const Transfer& copy, const Described& described,
                      const StreamTarget& stream, bool is_blocking) {
  if (is_blocking) settle_mirrors(scope);
  const bool may_end_on_host = copy.target.is_on_host() || copy.target.place == Place::kUnknown;
  if (stream.is_captured || copy.source.is_on_host() || !may_end_on_host) return;
  record::count_download(scope.call, copy.bytes);
  if (!described.rows) return;
  const Rows& rows = *described.rows;
  const auto hash_target = [&] {
    record::hash_download(scope.call, copy.target.address, rows.extent, rows.target);
  };
  if (copy.bytes == 0) return hash_target();

  const optimize::Gate::Addition addition(scope.state.gate, scope.call.thread());
  // HIP goes by where an address is, whatever the call says of it.
  const Place target =
      copy.target.block ? copy.target.place : ask_driver(scope, copy.target.address);
  if (target != Place::kPageable && target != Place::kPinned) return;
  const bool may_ask = addition.allowed() && scope.state.vendor() != nullptr &&
                       stream.context != nullptr && stream.context->is_usable();
  // A copy from managed memory may return early; an asynchronous one to pageable memory seldom
  // does.
  const bool has_arrived =
      (is_blocking && copy.source.place == Place::kDevice) ||
      (may_ask && (is_blocking || target == Place::kPageable) &&
       stream.context->device.stream_progress(stream.id.handle) == optimize::Progress::kDone);
  if (has_arrived) {
    hash_target();
  } else if (may_ask && !is_blocking && described.source.side != Side::kArray) {
    loader::per_process<Mirrors>().add(scope.call, stream, copy.source.address, rows.extent,
                                       rows.source);
  }
}

bool overlap_is_on(Scope& scope) {
  return scope.call.thread().session.segment().overlap_enabled != 0;
}

void count_as_not_plain(Scope& scope, const Transfer& copy) {
  if (overlap_is_on(scope) && copy.target.is_on_host() != copy.source.is_on_host()) {
    scope.call.count(copy.bytes < optimize::Overlap::kLeastBytes ? Counter::kOverlapSmall
                                                                 : Counter::kOverlapShape);
  }
}

std::optional<optimize::HostCopy> as_host_copy(const Transfer& copy, const StreamTarget& stream,
                                               bool is_blocking) {
  const bool is_pinned = optimize::is_fast_mode() && !is_blocking &&
                         copy.source.place == Place::kPinned && copy.source.block &&
                         copy.source.block->holds(copy.source.address, copy.bytes);
  const bool is_upload = is_pinned || copy.source.place == Place::kPageable;
  const Located& host = is_upload ? copy.source : copy.target;
  const Located& device = is_upload ? copy.target : copy.source;
  if ((host.place != Place::kPageable && !is_pinned) || device.place != Place::kDevice ||
      !device.block || !device.block->is_plain || device.block->context != stream.context ||
      stream.context == nullptr || !device.block->holds(device.address, copy.bytes)) {
    return std::nullopt;
  }
  return optimize::HostCopy{host.address, device.address, copy.bytes, is_upload,
                            is_blocking,  stream.id,      is_pinned};
}

class ProgramsCopy final : public optimize::OriginalCopy {
 public:
  explicit ProgramsCopy(Scope& scope) : scope_(scope) {}

  bool make() override {
    status = scope_.forward();
    return status == kSuccess;
  }

  Status status = kSuccess;

 private:
  Scope& scope_;
};

}  // namespace

Status copy_linear(Scope& scope, End target, End source, std::uint64_t bytes,
                   OptionalStream stream) {
  const Transfer copy{locate(scope, target), locate(scope, source), bytes};
  const StreamTarget queue = scope.stream(stream.value_or(0));
  const optimize::WorkTracker::Mark mark = queue.is_watched() ? queue.context->work.mark() : 0;
  // An end that is not where the call says it is must get the driver's own answer.
  const auto is_as_declared = [](const Located& located, End end) {
    return end.side == Side::kUnified || located.is_on_host() == (end.side == Side::kHost);
  };
  std::optional<optimize::HostCopy> host_copy;
  if (overlap_is_on(scope) && queue.context == scope.context() &&
      is_as_declared(copy.target, target) && is_as_declared(copy.source, source)) {
    host_copy = as_host_copy(copy, queue, !stream);
  }

  if (is_own_device_memory(copy.target, queue) &&
      (copy.source.is_on_host() || is_own_device_memory(copy.source, queue))) {
    scope.queues_device_work_in(queue);
  } else if (scope.debt != nullptr) {
    scope.debt->pay();
  }

  optimize::Gate::note_activity(scope.call.thread());
  ProgramsCopy original(scope);
  Sample sample(scope, queue);
  consider_timing(sample, copy, !stream);

  if (host_copy) {
    queue.context->overlap.copy(scope.call, scope.state.gate, scope.state.pool, *host_copy,
                                original);
  } else if (original.make()) {
    count_as_not_plain(scope, copy);
  }
  if (original.status != kSuccess) return original.status;
  // A blocking copy waits for the stream's earlier work, unless it is a small upload.
  const bool has_waited = !stream && bytes != 0 && copy.has_pageable_end() &&
                          (copy.target.is_on_host() || bytes >= optimize::Overlap::kLeastBytes);
  const bool has_skipped = scope.call.has_flags(protocol::call_flags::kWaitSkipped);
  if (has_waited && !has_skipped && queue.is_watched())
    queue.context->work.finished(queue.id, mark);
  scan_if_small_upload(scope, copy);
  if (!queue.is_captured) sample_contents(scope, copy, !stream);
  record_copy(scope, copy, queue, !stream);
  sample.finish();
  if (!stream && !has_skipped && copy.target.is_on_host()) {
    collect_samples(scope, {.stream = queue.id});
  } else if (!stream && !has_skipped && copy.source.is_on_host()) {
    collect_samples(scope);
  }
  if (record::hashes_downloads()) {
    hash_if_download(scope, copy, {target, source, bytes, Rows{{bytes}}}, queue, !stream);
  }
  return kSuccess;
}

// Descriptions are read before the call, so that a cached block is freed in time, but only once the
// driver is known to work: until then it refuses the call without reading them.
Status copy_described(Scope& scope, const void* list, std::size_t count,
                      Described (*describe)(const void*, std::size_t), OptionalStream stream) {
  if (list == nullptr) return scope.forward();
  const auto located = [&](std::size_t index) {
    const Described copy = describe(list, index);
    return Transfer{locate(scope, copy.target), locate(scope, copy.source), copy.bytes};
  };
  const bool had_worked = scope.state.has_worked();
  StreamTarget target = had_worked ? scope.stream(stream.value_or(0)) : StreamTarget{};
  Sample sample(scope, target);
  for (std::size_t index = 0; had_worked && index < count; ++index) {
    const Transfer copy = located(index);
    if (count == 1) consider_timing(sample, copy, !stream);
  }
  const Status status = scope.forward();
  if (status != kSuccess) return status;
  if (target.context == nullptr) target = scope.stream(stream.value_or(0));
  for (std::size_t index = 0; index < count; ++index) {
    const Transfer copy = located(index);
    count_as_not_plain(scope, copy);
    record_copy(scope, copy, target, !stream);
    if (record::hashes_downloads()) {
      hash_if_download(scope, copy, describe(list, index), target, !stream);
    }
  }
  sample.finish();
  if (!stream) collect_samples(scope);
  return status;
}

Status set_memory(Scope& scope, Address target, std::uint64_t bytes, OptionalStream stream) {
  const Located located = locate(scope, {Side::kUnified, target});
  const StreamTarget queue = scope.stream(stream.value_or(0));
  if (is_own_device_memory(located, queue)) scope.queues_device_work_in(queue);
  Sample sample(scope, queue);
  if (bytes != 0 && located.block && located.block->holds(target, bytes)) {
    constexpr std::uint64_t kAsNoCopy = 16;
    sample.consider(record::kind_of_transfer(kAsNoCopy, bytes),
                    stream ? Sample::Manner::kQueues : Sample::Manner::kMayBlock);
  }
  const Status status = scope.forward();
  if (status != kSuccess) return status;
  if (scope.was_captured(queue)) return status;
  note_if_late_write({located, {}, bytes}, !stream);
  scope.call.filled(target, bytes, queue.device(), queue.id.handle);
  note_foreign_stream(scope, queue);
  queue.submitted(located.place == Place::kDevice ? Work::kHarmless : Work::kHostWriter);
  return status;
}

}  // namespace gpuopt::gpu

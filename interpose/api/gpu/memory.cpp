#include "interpose/api/gpu/memory.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "interpose/api/gpu/mirrors.hpp"
#include "interpose/api/gpu/samples.hpp"
#include "interpose/optimize/host_addresses.hpp"
#include "interpose/record/timeline.hpp"

namespace gpuopt::gpu {
namespace {

using optimize::Block;
using protocol::MemoryKind;

// The C library's function, which needs no system call, came with glibc 2.29.
unsigned current_node() {
  unsigned node = 0;
#if __GLIBC_PREREQ(2, 29)
  getcpu(nullptr, &node);
#else
  syscall(SYS_getcpu, nullptr, &node, nullptr);
#endif
  return node;
}

// Pinned pages lie on the NUMA node of the thread that asked for them.
std::uint64_t pinned_class(std::optional<unsigned> flags) {
  return std::uint64_t{current_node()} << 33 | (flags ? *flags : std::uint64_t{1} << 32);
}

void add_block(Scope& scope, Address address, std::uint64_t bytes, MemoryKind kind, Block block) {
  block.allocation = scope.call.allocated(address, bytes, kind, scope.device());
  if (bytes != 0) scope.state.pool.add(scope.call, block);
}

void add_unpooled(Scope& scope, Address address, std::uint64_t bytes, MemoryKind kind) {
  add_block(scope, address, bytes, kind, {.allocation = {}, .context = scope.context()});
}

[[gnu::flatten]] Status allocate_plain(Scope& scope, Out result, MemoryKind kind,
                                       optimize::BlockClass type) {
  if (kind == MemoryKind::kDevice) scope.cannot_tell_of_debt();
  std::optional<Address> address;
  if (!result.is_null() && type.bytes != 0 && scope.context() != nullptr) {
    address = scope.state.pool.take(scope.call, *scope.context(), kind, type);
  }
  if (address) {
    result.set(*address);
  } else if (const Status status = scope.forward_reserving();
             status != kSuccess || result.is_null()) {
    return status;
  }
  add_block(scope, *result, type.bytes, kind,
            {.allocation = {}, .context = scope.context(), .flags = type.flags, .is_plain = true});
  return kSuccess;
}

// own_kind is the kind that this call frees; only then may the pool stand in for it.
[[gnu::flatten]] Status free_block(Scope& scope, Address address, MemoryKind own_kind,
                                   bool may_keep) {
  if (address == 0) return scope.forward();
  optimize::Pool& pool = scope.state.pool;
  const std::optional<Block> block = pool.remove(scope.call, address);
  // The pool waits for the block's own context at most.
  if (scope.debt != nullptr && block && block->context != nullptr &&
      !scope.debt->is_owed_in(*block->context))
    scope.debt->pay();
  const bool is_kept = block && may_keep && (block->is(own_kind) || !block->is_plain) &&
                       pool.keep(scope.call, *block);
  const Status status = is_kept ? kSuccess : scope.forward();
  if (status == kSuccess) {
    scope.call.freed(block ? block->allocation
                           : record::Allocation{.address = address, .kind = own_kind});
    settle_mirrors(scope);
    if (may_keep) collect_samples(scope);
  } else if (block) {
    pool.add(scope.call, *block);
  }
  return status;
}

}  // namespace

Status allocate_device(Scope& scope, Out address, std::size_t bytes) {
  return allocate_plain(scope, address, MemoryKind::kDevice, {bytes, 0});
}

Status allocate_pinned(Scope& scope, Out address, std::size_t bytes) {
  return allocate_plain(scope, address, MemoryKind::kPinned, {bytes, pinned_class(std::nullopt)});
}

Status allocate_pinned_with_flags(Scope& scope, Out address, std::size_t bytes, unsigned flags) {
  return allocate_plain(scope, address, MemoryKind::kPinned, {bytes, pinned_class(flags)});
}

Status allocate_pitched(Scope& scope, Out address, std::size_t* pitch, std::size_t rows) {
  const Status status = scope.forward_reserving();
  if (status == kSuccess) add_unpooled(scope, *address, *pitch * rows, MemoryKind::kDevice);
  return status;
}

Status allocate_managed(Scope& scope, Out address, std::size_t bytes) {
  const Status status = scope.forward_reserving();
  if (status == kSuccess) add_unpooled(scope, *address, bytes, MemoryKind::kManaged);
  return status;
}

// Stream-ordered memory belongs to the device, and outlives the context.
Status allocate_in_stream(Scope& scope, Out address, std::size_t bytes, Word stream) {
  const Status status = scope.forward_reserving();
  if (status != kSuccess || scope.was_captured(scope.stream(stream))) return status;
  add_block(scope, *address, bytes, MemoryKind::kDevice, {});
  return status;
}

// A pool can also hold host or managed memory.
Status allocate_from_pool(Scope& scope, Out address, std::size_t bytes, Word stream) {
  const Status status = scope.forward_reserving();
  if (status != kSuccess || scope.was_captured(scope.stream(stream))) return status;
  Vendor* vendor = scope.state.gate.is_capturing() ? nullptr : scope.state.vendor();
  const Place place = vendor != nullptr ? vendor->place_of(*address) : Place::kUnknown;
  const MemoryKind on_device =
      place == Place::kManaged ? MemoryKind::kManaged : MemoryKind::kDevice;
  add_block(scope, *address, bytes, place == Place::kPinned ? MemoryKind::kPinned : on_device, {});
  return status;
}

Status register_host(Scope& scope, Word address, std::size_t bytes, unsigned flags) {
  const bool is_known = scope.state.pool.find(scope.call, address).has_value();
  const Status status = scope.forward_reserving();
  if (status == kSuccess && !is_known) {
    add_block(scope, address, bytes, MemoryKind::kRegistered,
              {.allocation = {}, .context = scope.context(), .flags = flags});
  }
  return status;
}

Status free_device(Scope& scope, Word address) {
  return free_block(scope, address, MemoryKind::kDevice, true);
}

Status free_pinned(Scope& scope, Word address) {
  return free_block(scope, address, MemoryKind::kPinned, true);
}

Status unregister_host(Scope& scope, Word address) {
  return free_block(scope, address, MemoryKind::kRegistered, false);
}

Status free_in_stream(Scope& scope, Word address, Word stream) {
  const StreamTarget target = scope.stream(stream);
  if (!target.is_captured) return free_block(scope, address, MemoryKind::kDevice, false);
  const Status status = scope.forward();
  if (status == kSuccess) scope.was_captured(target);
  return status;
}

// Programs size workspaces and choose algorithms by this answer. Giving our memory back makes it
// exact; when that would take a wait, adding it back comes within the driver's rounding.
Status report_free_memory(Scope& scope, std::size_t* free_bytes) {
  if (scope.debt != nullptr) scope.debt->pay();
  Context* context = scope.context();
  if (context != nullptr && context->slot().own_bytes.now.load() != 0 && !optimize::is_exiting()) {
    const optimize::Gate::Addition addition(scope.state.gate, scope.call.thread());
    if (addition.allowed()) scope.state.pool.release_device_memory_if_idle(scope.call, *context);
  }
  const Status status = scope.forward();
  if (status == kSuccess && free_bytes != nullptr && context != nullptr) {
    *free_bytes = std::min(*free_bytes + context->slot().own_bytes.now.load(),
                           std::max(*free_bytes, context->slot().info.total_bytes));
  }
  return status;
}

// Libraries ask about a pointer before they hand it to a network card.
Status ask_about(Scope& scope, Word address) {
  scope.forbid_skipping_waits();
  scope.state.pool.find(scope.call, address);
  return scope.forward();
}

Status get_device_pointer(Scope& scope, Word address) {
  scope.call.count(protocol::Counter::kMappedBlocks);
  record::mark_escaped(scope.call, address);
  if (scope.debt != nullptr) loader::per_process<optimize::HostAddresses>().note_escape();
  return ask_about(scope, address);
}

void note_export(Scope& scope, Word address) {
  scope.forbid_skipping_waits();
  scope.state.pool.mark_escaped(scope.call, address);
  record::mark_escaped(scope.call, address);
}

Status export_block(Scope& scope, Word address) {
  note_export(scope, address);
  return scope.forward();
}

}  // namespace gpuopt::gpu

// The pool's two main paths: keeping a freed block, and handing it out again.

#include <algorithm>
#include <cstring>

#include "interpose/loader/settings.hpp"
#include "interpose/optimize/debt.hpp"
#include "interpose/optimize/host_memory.hpp"
#include "interpose/optimize/pool.hpp"

namespace gpuopt::optimize {
namespace {

using protocol::MemoryKind;
using protocol::ReuseFill;

constexpr std::uint64_t kMillisecond = 1'000'000;

// Under this share of free device memory nothing is cached: the driver's hidden allocations, and
// other processes, cannot ask for it back.
constexpr std::uint64_t kWatermarkDivisor = 20;

// Pinned memory cannot be swapped out or reclaimed.
constexpr std::uint64_t kHostShareDivisor = 16;

bool is_enabled(record::Call& call) {
  return call.thread().session.segment().pool_enabled != 0;
}

// Fresh memory is zero in practice, and programs lean on that.
std::optional<std::uint8_t> fill_value() {
  const ReuseFill fill = loader::settings().pool_fill;
  if (fill == ReuseFill::kNone) return std::nullopt;
  return fill == ReuseFill::kZero ? 0 : protocol::kPoisonByte;
}

}  // namespace

[[gnu::flatten]] std::optional<Address> Pool::take(record::Call& call, Context& context,
                                                   MemoryKind kind, BlockClass type) {
  if (!is_enabled(call)) return std::nullopt;
  // A capture may prohibit allocation, and then the program must get that error.
  const Gate::Addition addition(gate_, call.thread());
  Block* cached = nullptr;
  Block block;
  if (addition.allowed() && is_optimising() && context.is_usable()) {
    const std::lock_guard lock(mutex_);
    BlockCache& cache = kind == MemoryKind::kDevice ? context.device_cache : context.pinned_cache;
    if (const std::optional<Address> address = cache.take(type)) {
      cached = blocks_.containing(*address);
      cached->is_cached = false;
      block = *cached;
    }
  }
  if (cached != nullptr && finish_fill(call, block)) {
    count_as_uncached(block);
    call.count(Counter::kPoolHits);
    call.add_flags(protocol::call_flags::kPooled);
    return block.allocation.address;
  }
  if (cached != nullptr) {
    const std::lock_guard lock(mutex_);
    if (Block* held = blocks_.containing(block.allocation.address)) {
      held->is_cached = true;
      cache_of(block).put({type, block.allocation.address, call.start_ns()});
    }
  }
  call.count(Counter::kPoolMisses);
  return std::nullopt;
}

// The query also shows a fault of an earlier kernel, which the real allocation would report.
// Polling is bounded, because a kernel launched since may be keeping the fill off the device.
bool Pool::finish_fill(record::Call& call, const Block& block) {
  constexpr std::uint64_t kLeastPolls = 1000;
  constexpr std::uint64_t kBytesPerPoll = 32 << 10;
  Context& context = *block.context;
  if (Debt* debt = Debt::get(); debt != nullptr && debt->is_owed_in(context)) {
    if (block.is(MemoryKind::kDevice) && context.debt_covers_fills.load()) return true;
    if (block.is(MemoryKind::kPinned)) debt->pay();
  }

  const std::optional<Stream> stream =
      context.fill_stream.get(context.device, &Device::create_stream);
  if (!stream) return false;
  const std::uint64_t polls = kLeastPolls + context.bytes_being_filled.load() / kBytesPerPoll;
  Progress progress = Progress::kBusy;
  for (std::uint64_t poll = 0; poll < polls && progress == Progress::kBusy; ++poll) {
    progress = context.device.stream_progress(*stream);
  }
  if (!context.check(progress != Progress::kFailed) || progress != Progress::kDone) return false;
  context.bytes_being_filled.store(0);

  const std::optional<std::uint8_t> value = fill_value();
  if (value && block.is(MemoryKind::kPinned)) {
    std::memset(reinterpret_cast<void*>(block.allocation.address), *value, block.allocation.bytes);
    call.count(Counter::kPoolZeroedBytes, block.allocation.bytes);
  }
  return true;
}

bool Pool::start_fill(record::Call& call, const Block& block) {
  const std::optional<std::uint8_t> value = fill_value();
  if (!value || !block.is(MemoryKind::kDevice)) return true;
  Context& context = *block.context;
  const std::optional<Stream> stream =
      context.fill_stream.get(context.device, &Device::create_stream);
  if (!stream || !context.check(context.device.fill(block.allocation.address, *value,
                                                    block.allocation.bytes, *stream))) {
    return false;
  }
  context.bytes_being_filled.fetch_add(block.allocation.bytes);
  context.debt_covers_fills.store(false);
  call.count(Counter::kPoolZeroedBytes, block.allocation.bytes);
  return true;
}

// The fill stream waits in the host's place, and the debt then covers the fill too.
bool Pool::skip_wait(record::Call& call, const Block& block) {
  Debt* debt = Debt::get();
  Context& context = *block.context;
  if (debt == nullptr || !block.is(MemoryKind::kDevice) || !debt->may_skip(call, context, true))
    return false;
  Device& device = context.device;
  const std::optional<Stream> stream = context.fill_stream.get(device, &Device::create_stream);
  const std::optional<Event> event = context.free_event.get(device, &Device::create_event);
  if (!stream || !event || !device.record_all_work(*event) || !device.order_after(*stream, *event))
    return false;
  context.bytes_being_filled.fetch_add(1);  // so that a real free waits for that stream
  if (!start_fill(call, block) ||
      !debt->incur(call, context, {*stream, nullptr, StreamId::Kind::kNonBlocking}))
    return false;
  context.debt_covers_fills.store(true);
  return true;
}

[[gnu::flatten]] bool Pool::keep(record::Call& call, const Block& block) {
  if (!is_enabled(call)) return false;
  const auto stand_aside = [&](Counter reason) {
    call.count(reason);
    return false;
  };
  if (!block.is_plain || block.context == nullptr) return stand_aside(Counter::kPoolKind);
  Context& context = *block.context;
  if (!is_optimising() || !context.is_usable()) return stand_aside(Counter::kPoolStopped);
  const Gate::Addition addition(gate_, call.thread());
  if (!addition.allowed()) return stand_aside(Counter::kPoolCapture);

  std::vector<Block> evicted;
  std::optional<Counter> reason = reason_not_to_keep(block, call.start_ns(), evicted);
  if (reason || !evicted.empty() || !is_fast_mode() || !skip_wait(call, block)) {
    // Programs lean on the wait that a free makes. After it, really freeing cannot add one.
    if ((!reason || !evicted.empty()) && !context.wait_until_idle()) reason = Counter::kPoolStopped;
    if (!evicted.empty()) really_free(call.thread(), evicted);
    if (!reason && !start_fill(call, block)) reason = Counter::kPoolStopped;
  }
  if (reason) return stand_aside(*reason);

  Block cached = block;
  cached.is_cached = true;
  {
    const std::lock_guard lock(mutex_);
    // Other threads may have filled the cache, or ended the context, during the wait.
    if (!context.is_alive()) return stand_aside(Counter::kPoolStopped);
    if (cache_of(block).bytes() + block.allocation.bytes <= limit_for(block)) {
      blocks_.add(cached, [](const Block&) {});
      cache_of(block).put({block.type(), block.allocation.address, call.stop_clock()});
      count_as_cached(block);
      call.add_flags(protocol::call_flags::kPooled);
    }
  }
  if (!call.has_flags(protocol::call_flags::kPooled)) {
    context.wait_until_idle();
    return stand_aside(Counter::kPoolOverLimit);
  }
  watch_for_idle_memory(*this);
  return true;
}

std::optional<protocol::Counter> Pool::reason_not_to_keep(const Block& block, std::uint64_t now_ns,
                                                          std::vector<Block>& evicted) {
  Context& context = *block.context;
  Lock lock(mutex_);
  const std::uint64_t decay_ns = loader::settings().pool_decay_ns;
  // Only blocks of this kind: freeing another could wait for more than this free does.
  std::uint64_t& next_decay_ns = context.next_decay_ns[block.is(MemoryKind::kPinned) ? 1 : 0];
  if (now_ns >= next_decay_ns) {
    next_decay_ns = now_ns + decay_ns / 4;
    take_out(cache_of(block).remove_cached_before(now_ns - std::min(now_ns, decay_ns)), evicted);
  }
  if (block.has_escaped) return Counter::kPoolEscaped;
  if (!cache_of(block).note_free(block.type())) return Counter::kPoolNewSize;
  if (others_may_touch(block.allocation.kind)) {
    lock.unlock();
    if (!other_contexts_are_idle(context, block.allocation.kind)) return Counter::kPoolOtherContext;
    lock.lock();
  }
  if (block.is(MemoryKind::kDevice) && is_short_of_memory(context, now_ns, lock)) {
    take_out(context.device_cache.remove_all(), evicted);
    return Counter::kPoolLowMemory;
  }
  const std::uint64_t limit = limit_for(block);
  if (cache_of(block).bytes() + block.allocation.bytes <= limit) return std::nullopt;
  std::vector<CachedBlock> removed;
  const bool fits = cache_of(block).make_room(block.allocation.bytes, limit, now_ns, removed);
  take_out(removed, evicted);
  return fits ? std::nullopt : std::optional(Counter::kPoolOverLimit);
}

// How long the real free waits for other contexts is not documented. Waiting for them could hang,
// and not waiting could corrupt, so unless they are idle the driver decides.
bool Pool::other_contexts_are_idle(const Context& context, MemoryKind kind) {
  if (!others_may_touch(kind)) return true;
  for (Context* other = first_context(); other != nullptr; other = other->next) {
    if (other != &context && other->is_alive() && !other->is_idle()) return false;
  }
  return true;
}

// Asking the driver is slow, so its answer is carried forward by our own allocations.
bool Pool::is_short_of_memory(Context& context, std::uint64_t now_ns, Lock& lock) {
  const std::uint64_t watermark = context.slot().info.total_bytes / kWatermarkDivisor;
  const bool looks_short = context.free_bytes_estimate < watermark;
  const std::uint64_t trusted_ns = (looks_short ? 10 : 1000) * kMillisecond;
  if (now_ns < context.free_bytes_asked_ns + trusted_ns) return looks_short;
  lock.unlock();
  const std::uint64_t free_bytes = context.device.free_bytes().value_or(0);
  lock.lock();
  context.free_bytes_estimate = free_bytes;
  context.free_bytes_asked_ns = now_ns;
  return free_bytes < watermark;
}

// The limit holds for each device, and for the pinned memory of all devices together.
std::uint64_t Pool::limit_for(const Block& block) const {
  const Context& context = *block.context;
  const bool is_pinned = block.is(MemoryKind::kPinned);
  std::uint64_t limit = loader::settings().pool_limit.resolve(context.slot().info.total_bytes);
  if (is_pinned) limit = std::min(limit, host_memory_bytes() / kHostShareDivisor);
  for (const Context* other = first_context(); other != nullptr; other = other->next) {
    if (other == &context || (!is_pinned && other->device_index != context.device_index)) continue;
    limit -= std::min(limit, (is_pinned ? other->pinned_cache : other->device_cache).bytes());
  }
  return limit;
}

}  // namespace gpuopt::optimize

// The pool's book-keeping: which blocks and contexts exist.

#include "interpose/optimize/debt.hpp"
#include "interpose/optimize/pool.hpp"

namespace gpuopt::optimize {

using protocol::MemoryKind;

void count_as_cached(const Block& block) {
  block.context->segment().cached_bytes.add(block.allocation.bytes);
  if (block.is(MemoryKind::kDevice)) block.context->slot().own_bytes.add(block.allocation.bytes);
}

void count_as_uncached(const Block& block) {
  block.context->segment().cached_bytes.subtract(block.allocation.bytes);
  if (block.is(MemoryKind::kDevice)) {
    block.context->slot().own_bytes.subtract(block.allocation.bytes);
  }
}

namespace {

// The driver no longer has this block.
void write_off(record::Call& call, const Block& block) {
  if (block.is_cached) {
    cache_of(block).remove(block.type(), block.allocation.address);
    count_as_uncached(block);
  } else {
    call.lost(block.allocation);
  }
}

}  // namespace

void Pool::add_context(Context& context) {
  const std::lock_guard lock(mutex_);
  // Ended ones are skipped from here on; a thread that is walking the list can still pass them.
  Context* head = contexts_.load();
  while (head != nullptr && !head->is_alive()) head = head->next;
  context.next = head;
  contexts_.store(&context);
}

void Pool::note_peer_use() {
  peers_in_use_.store(true);
  if (Debt* debt = Debt::get()) debt->forbid(Counter::kWaitExported);
}

void Pool::end_context(record::Call& call, Context& context) {
  context.end();
  context.overlap.forget_buffers();
  context.work.stop_watching();
  const std::lock_guard lock(mutex_);
  blocks_.remove_if([&](const Block& block) {
    if (block.context == &context) write_off(call, block);
    return block.context == &context;
  });
  context.device_cache = {};
  context.pinned_cache = {};
}

[[gnu::flatten]] void Pool::add(record::Call& call, const Block& block) {
  const std::lock_guard lock(mutex_);
  Block* same = blocks_.containing(block.allocation.address);
  if (call.has_flags(protocol::call_flags::kPooled) && same != nullptr) {
    *same = block;
    return;
  }
  blocks_.add(block, [&](const Block& stale) { write_off(call, stale); });
  if (block.context != nullptr && block.is(MemoryKind::kDevice)) {
    std::uint64_t& estimate = block.context->free_bytes_estimate;
    estimate -= std::min(estimate, block.allocation.bytes);
  }
}

std::optional<Block> Pool::find(record::Call& call, Address address) {
  std::unique_lock lock(mutex_);
  const Block* block = find_live(call, address, lock);
  return block != nullptr ? std::optional(*block) : std::nullopt;
}

Block* Pool::find_live(record::Call& call, Address address, Lock& lock) {
  Block* block = blocks_.containing(address);
  if (block == nullptr || !block->is_cached) return block;
  if (is_exiting()) return nullptr;
  std::vector<Block> freed;
  cache_of(*block).remove(block->type(), block->allocation.address);
  take_out({{block->type(), block->allocation.address}}, freed);
  lock.unlock();
  really_free(call.thread(), freed);
  return nullptr;
}

void Pool::mark_escaped(record::Call& call, Address address) {
  std::unique_lock lock(mutex_);
  if (Block* block = find_live(call, address, lock)) block->has_escaped = true;
}

std::optional<MemoryKind> Pool::kind_at(Address address) {
  const std::lock_guard lock(mutex_);
  const Block* block = blocks_.containing(address);
  return block != nullptr ? std::optional(block->allocation.kind) : std::nullopt;
}

[[gnu::flatten]] std::optional<Block> Pool::remove(record::Call& call, Address address) {
  std::unique_lock lock(mutex_);
  const Block* block = find_live(call, address, lock);
  if (block == nullptr || block->allocation.address != address) return std::nullopt;
  std::optional<Block> removed = *block;
  blocks_.remove(address);
  return removed;
}

}  // namespace gpuopt::optimize

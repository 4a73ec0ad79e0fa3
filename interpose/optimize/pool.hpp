#pragma once

// Knows every block of one API, and keeps freed ones for reuse. It holds whole driver allocations
// at their exact size, so that range queries, IPC and RDMA see what they would see without it.

#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "interpose/optimize/block_table.hpp"
#include "interpose/optimize/context.hpp"
#include "interpose/optimize/gate.hpp"
#include "interpose/optimize/short_lock.hpp"
#include "interpose/optimize/upkeep.hpp"

namespace gpuopt::optimize {

class Pool final : public MemoryHolder {
 public:
  explicit Pool(Gate& gate) : gate_(gate) {}

  void add_context(Context& context);
  // The driver has destroyed it, and all of its memory.
  void end_context(record::Call& call, Context& context);
  Context* first_context() const { return contexts_.load(); }
  // From now on, one context's work may touch another's device memory.
  void note_peer_use();

  // A cached block, ready for use. The caller then adds it as it would a fresh one.
  std::optional<Address> take(record::Call& call, Context& context, protocol::MemoryKind kind,
                              BlockClass type);
  void add(record::Call& call, const Block& block);

  // The live block around address. A cached one is really freed first, so that the driver answers
  // the program's call as it would for any freed memory.
  std::optional<Block> find(record::Call& call, Address address);
  void mark_escaped(record::Call& call, Address address);
  // The kind of memory around address, live or cached, without any effect.
  std::optional<protocol::MemoryKind> kind_at(Address address);

  // Forgets the live block that starts at address, before a free lets another thread be given it.
  std::optional<Block> remove(record::Call& call, Address address);
  // Stands in for the free of a removed block, the wait for the device included. False: really
  // free.
  bool keep(record::Call& call, const Block& block);

  // After the driver ran out of memory. May wait for the device, and for other threads' releases.
  [[gnu::noinline]] void release_everything(record::Call& call);
  // Changes whenever memory has gone back to the driver.
  std::uint64_t releases() const { return releases_.load(); }
  // Gives back the device memory that the context holds, if that takes no wait.
  void release_device_memory_if_idle(record::Call& call, Context& context);
  bool release_idle(record::Thread& thread, std::uint64_t time_ns) override;

 private:
  using Counter = protocol::Counter;
  using Lock = std::unique_lock<ShortLock>;

  // May let go of the lock, and then gives null.
  Block* find_live(record::Call& call, Address address, Lock& lock);
  std::optional<Counter> reason_not_to_keep(const Block& block, std::uint64_t now_ns,
                                            std::vector<Block>& evicted);
  bool others_may_touch(protocol::MemoryKind kind) const {
    return kind != protocol::MemoryKind::kDevice || peers_in_use_.load();
  }
  [[gnu::noinline]] bool other_contexts_are_idle(const Context& context, protocol::MemoryKind kind);
  void release_overlap_buffers(Context& context);
  static bool is_short_of_memory(Context& context, std::uint64_t now_ns, Lock& lock);
  void release_if_idle(record::Thread& thread, Context& context, std::uint64_t idle_before_ns);
  static bool start_fill(record::Call& call, const Block& block);
  [[gnu::noinline]] static bool skip_wait(record::Call& call, const Block& block);
  bool finish_fill(record::Call& call, const Block& block);

  // The first two need the lock. The last frees what take_out gave, and must be called without it.
  std::uint64_t limit_for(const Block& block) const;
  [[gnu::noinline]] void take_out(const std::vector<CachedBlock>& cached,
                                  std::vector<Block>& blocks);
  [[gnu::noinline]] void really_free(record::Thread& thread, const std::vector<Block>& blocks);

  Gate& gate_;
  ShortLock mutex_;
  BlockTable blocks_;
  std::atomic<Context*> contexts_ = nullptr;
  std::atomic<bool> peers_in_use_ = false;
  std::atomic<std::uint64_t> releases_ = 0;
  std::atomic<std::size_t> releases_under_way_ = 0;
};

inline BlockCache& cache_of(const Block& block) {
  return block.is(protocol::MemoryKind::kDevice) ? block.context->device_cache
                                                 : block.context->pinned_cache;
}

// Keeps the report's gauges in step with the caches.
void count_as_cached(const Block& block);
void count_as_uncached(const Block& block);

}  // namespace gpuopt::optimize

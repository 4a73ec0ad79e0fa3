#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "interpose/optimize/backoff.hpp"
#include "interpose/record/flat_map.hpp"

namespace gpuopt::optimize {

// Blocks are interchangeable only when both are equal. Sizes are exact: a program can ask for them.
struct BlockClass {
  std::uint64_t bytes = 0;
  std::uint64_t flags = 0;

  bool operator==(const BlockClass&) const = default;
};

struct CachedBlock {
  BlockClass type;
  std::uint64_t handle = 0;
  std::uint64_t cached_ns = 0;
};

// The pool's policy for one context: which freed blocks to keep, and which to give up. It calls no
// driver and takes no lock; the caller really frees whatever it hands back.
class BlockCache {
 public:
  // The most recently cached block of the class. A miss after a free shows that the class repeats.
  std::optional<std::uint64_t> take(BlockClass type);

  // Call at each free. True when the class has been seen to repeat in time to be reused.
  bool note_free(BlockClass type);

  // Removes idle blocks, oldest first, until bytes more fit under limit. If that cannot be done,
  // removes nothing: a loop that is larger than the cache would otherwise never hit.
  [[gnu::noinline]] bool make_room(std::uint64_t bytes, std::uint64_t limit, std::uint64_t now_ns,
                                   std::vector<CachedBlock>& removed);

  void put(const CachedBlock& block);
  [[gnu::noinline]] bool remove(BlockClass type, std::uint64_t handle);
  [[gnu::noinline]] std::vector<CachedBlock> remove_cached_before(std::uint64_t time_ns);
  std::vector<CachedBlock> remove_all() { return remove_cached_before(UINT64_MAX); }

  bool holds_any_cached_before(std::uint64_t time_ns) const;
  std::uint64_t bytes() const { return bytes_; }
  bool empty() const { return bytes_ == 0; }

 private:
  struct Shelf {
    bool repeats = false;
    Backoff backoff;                  // a block that leaves unused was cleared for nothing
    std::vector<CachedBlock> blocks;  // oldest first
  };
  struct Hash {
    std::size_t operator()(BlockClass type) const { return type.bytes * 31 + type.flags; }
  };

  [[gnu::noinline]] void forget_empty_shelves();

  record::FlatMap<BlockClass, Shelf, Hash> shelves_;
  std::uint64_t bytes_ = 0;
};

}  // namespace gpuopt::optimize

#pragma once

#include <map>
#include <utility>

#include "interpose/optimize/block_cache.hpp"
#include "interpose/optimize/device.hpp"
#include "interpose/record/call.hpp"
#include "interpose/record/flat_map.hpp"

namespace gpuopt::optimize {

class Context;

struct Block {
  record::Allocation allocation;
  Context* context = nullptr;  // null when the block outlives contexts, or its context is unknown
  std::uint64_t flags = 0;     // what must match for it to be reused
  bool is_plain = false;       // from the ordinary device or pinned allocator
  bool has_escaped = false;    // something outside the program's pointers knows it
  bool is_cached = false;

  BlockClass type() const { return {allocation.bytes, flags}; }
  bool is(protocol::MemoryKind kind) const { return allocation.kind == kind; }
  bool holds(Address address, std::uint64_t bytes) const {
    const std::uint64_t offset = address - allocation.address;
    return offset < allocation.bytes && bytes <= allocation.bytes - offset;
  }
};

// Every block that has an address, live or cached. A pool hit touches only the hash table: the
// block that was removed last keeps its place in the tree, in case it is added again.
class BlockTable {
 public:
  Block* containing(Address address) {
    Block* const* starting = by_start_.find(address);
    Block* block = starting != nullptr ? *starting : last_before(address);
    return block != nullptr && block != removed_ && block->holds(address, 1) ? block : nullptr;
  }

  // A block that overlaps the new one was freed by a route that we do not see; on_stale is told.
  template <typename OnStale>
  void add(const Block& block, OnStale on_stale) {
    const Address begin = block.allocation.address;
    if (removed_ != nullptr && removed_->allocation.address == begin &&
        removed_->allocation.bytes == block.allocation.bytes) {
      *std::exchange(removed_, nullptr) = block;
      return;
    }
    erase_removed();
    const Block* first = containing(begin);
    auto entry = blocks_.lower_bound(first != nullptr ? first->allocation.address : begin);
    while (entry != blocks_.end() && entry->first < begin + block.allocation.bytes) {
      on_stale(entry->second);
      by_start_.erase(entry->first);
      entry = blocks_.erase(entry);
    }
    by_start_[begin] = &blocks_.emplace_hint(entry, begin, block)->second;
  }

  void remove(Address address) {
    erase_removed();
    if (Block* const* starting = by_start_.find(address)) removed_ = *starting;
  }

  template <typename Predicate>
  void remove_if(Predicate predicate) {
    erase_removed();
    std::erase_if(blocks_, [&](const auto& entry) {
      if (!predicate(entry.second)) return false;
      by_start_.erase(entry.first);
      return true;
    });
  }

 private:
  Block* last_before(Address address) {
    const auto after = blocks_.upper_bound(address);
    return after != blocks_.begin() ? &std::prev(after)->second : nullptr;
  }

  void erase_removed() {
    if (removed_ == nullptr) return;
    const Address address = std::exchange(removed_, nullptr)->allocation.address;
    by_start_.erase(address);
    blocks_.erase(address);
  }

  std::map<Address, Block> blocks_;
  record::FlatMap<Address, Block*> by_start_;
  Block* removed_ = nullptr;
};

}  // namespace gpuopt::optimize

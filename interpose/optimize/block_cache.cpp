#include "interpose/optimize/block_cache.hpp"

#include <algorithm>

namespace gpuopt::optimize {
namespace {

// Bounds the memory and the scans of a program whose sizes never repeat.
constexpr std::size_t kMaxShelves = 4096;

// A block unused for this long is no part of the loop that is running now.
constexpr std::uint64_t kIdleNs = 1'000'000'000;

}  // namespace

std::optional<std::uint64_t> BlockCache::take(BlockClass type) {
  Shelf* found = shelves_.find(type);
  if (found == nullptr) return std::nullopt;
  Shelf& shelf = *found;
  shelf.repeats = true;
  if (shelf.blocks.empty()) return std::nullopt;
  const std::uint64_t handle = shelf.blocks.back().handle;
  shelf.blocks.pop_back();
  shelf.backoff.won();
  bytes_ -= type.bytes;
  return handle;
}

bool BlockCache::note_free(BlockClass type) {
  if (Shelf* shelf = shelves_.find(type)) return shelf->repeats && !shelf->backoff.sits_out();
  if (shelves_.size() >= kMaxShelves) forget_empty_shelves();
  if (shelves_.size() < kMaxShelves) shelves_[type] = {};
  return false;
}

void BlockCache::forget_empty_shelves() {
  shelves_.erase_if([](const Shelf& shelf) { return shelf.blocks.empty() && !shelf.repeats; });
  if (shelves_.size() > kMaxShelves / 2) {
    shelves_.erase_if([](const Shelf& shelf) { return shelf.blocks.empty(); });
  }
}

bool BlockCache::make_room(std::uint64_t bytes, std::uint64_t limit, std::uint64_t now_ns,
                           std::vector<CachedBlock>& removed) {
  if (bytes > limit) return false;
  if (bytes_ <= limit - bytes) return true;
  std::vector<CachedBlock> idle;
  std::uint64_t idle_bytes = 0;
  shelves_.for_each([&](const Shelf& shelf) {
    for (const CachedBlock& block : shelf.blocks) {
      if (block.cached_ns + kIdleNs > now_ns) break;
      idle.push_back(block);
      idle_bytes += block.type.bytes;
    }
  });
  if (bytes_ - idle_bytes > limit - bytes) return false;
  std::ranges::sort(idle, {}, &CachedBlock::cached_ns);
  for (const CachedBlock& block : idle) {
    if (bytes_ <= limit - bytes) break;
    remove(block.type, block.handle);
    removed.push_back(block);
  }
  return true;
}

void BlockCache::put(const CachedBlock& block) {
  shelves_[block.type].blocks.push_back(block);
  bytes_ += block.type.bytes;
}

bool BlockCache::remove(BlockClass type, std::uint64_t handle) {
  Shelf* shelf = shelves_.find(type);
  if (shelf == nullptr) return false;
  const std::size_t count = std::erase_if(
      shelf->blocks, [&](const CachedBlock& block) { return block.handle == handle; });
  bytes_ -= count * type.bytes;
  return count != 0;
}

std::vector<CachedBlock> BlockCache::remove_cached_before(std::uint64_t time_ns) {
  std::vector<CachedBlock> removed;
  if (empty()) return removed;
  shelves_.for_each([&](Shelf& shelf) {
    const auto kept = std::ranges::find_if(
        shelf.blocks, [&](const CachedBlock& block) { return block.cached_ns >= time_ns; });
    if (kept != shelf.blocks.begin()) shelf.backoff.lost();
    removed.insert(removed.end(), shelf.blocks.begin(), kept);
    shelf.blocks.erase(shelf.blocks.begin(), kept);
  });
  for (const CachedBlock& block : removed) bytes_ -= block.type.bytes;
  return removed;
}

bool BlockCache::holds_any_cached_before(std::uint64_t time_ns) const {
  return shelves_.any_of([&](const Shelf& shelf) {
    return !shelf.blocks.empty() && shelf.blocks.front().cached_ns < time_ns;
  });
}

}  // namespace gpuopt::optimize

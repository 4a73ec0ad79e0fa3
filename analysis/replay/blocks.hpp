#pragma once

#include <map>

#include "analysis/replay/window.hpp"
#include "analysis/timeline/memo.hpp"

namespace gpuopt::replay {

// Follows each block from its allocation, through the calls that name it, to its end.
class Blocks {
 public:
  // Replaces each op's words with its blocks, and marks the sizes that come again.
  void resolve(Window& window);
  // After the window's reconstruction, since a use lasts until the device has finished with it.
  void note_uses(const Window& window);
  // Once, when the process has ended. Only its first blocks are kept, to bound memory.
  std::span<const Lifetime> end_all(Nanos end);

 private:
  struct Block {
    BlockUse use;
    std::uint64_t extent;  // of its addresses; 1 for a handle
    std::uint64_t blind_launches_before;
    Repeat repeat;
  };

  Block* find(std::uint64_t address);
  void allocate(Op& op);
  void release(Op& op);
  void end(const Block& block, Nanos time);
  void name(std::uint64_t address, const Op& op, std::size_t first, Window& window);

  std::map<std::uint64_t, Block> live_;
  timeline::Memo<Block*, 64> found_;  // since live_ last changed
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::uint64_t> freed_;  // by site and size
  std::vector<Lifetime> lifetimes_;
  std::uint64_t blind_launches_ = 0;
  std::uint32_t next_id_ = 0;
  bool saw_host_visible_ = false;
};

// The most that these blocks held at once.
std::uint64_t peak_of(std::span<const Lifetime> lifetimes);

}  // namespace gpuopt::replay

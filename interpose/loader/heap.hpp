#pragma once

#include <atomic>
#include <cstddef>

namespace gpuopt::loader {

inline constinit std::atomic<std::size_t> reserve_used = 0;

// True once malloc has failed us. Our small tables then live on a reserve, and whatever is optional
// must stop growing.
inline bool heap_is_exhausted() {
  return reserve_used.load(std::memory_order_relaxed) != 0;
}

}  // namespace gpuopt::loader

#pragma once

#include <cstddef>
#include <span>

namespace gpuopt::record {

// Loads libunwind, once.
void prepare_to_unwind();

// Fills frames with return addresses, innermost first, and says how many. Takes the loader's lock
// at times, so none of ours may be held.
std::size_t unwind(std::span<void*> frames);

// libunwind's per-thread cache of frame layouts cannot be flushed. Call this once code that it has
// seen is unloaded; the compiler's slower unwinder, which caches nothing, then takes over.
void distrust_cached_frames();

}  // namespace gpuopt::record

#pragma once

#include <cstddef>

#include "interpose/optimize/staging_copy.hpp"

namespace gpuopt::optimize {

// Whether the calling thread may run on more than one core.
bool has_cores_for_parallel_copy();

// memcpy, shared with a few helper threads. They end after a second without work.
void parallel_copy(Stores stores, void* target, const void* source, std::size_t bytes);

}  // namespace gpuopt::optimize

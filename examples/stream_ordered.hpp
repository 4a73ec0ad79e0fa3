#pragma once

#include <cstdint>

#include "examples/check_cuda.hpp"

namespace examples {

// By default, cudaMallocAsync's pool gives all of its free memory back at each wait.
inline void keep_stream_ordered_memory() {
  cudaMemPool_t pool = nullptr;
  uint64_t threshold = UINT64_MAX;
  CHECK_CUDA(cudaDeviceGetDefaultMemPool(&pool, 0));
  CHECK_CUDA(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
}

}  // namespace examples

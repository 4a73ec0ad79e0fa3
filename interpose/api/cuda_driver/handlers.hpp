#pragma once

// Handlers that read CUDA's own structures and enumerations, and pass them on to the shared ones.

#include <cuda.h>

#include "interpose/api/gpu/copies.hpp"

namespace gpuopt::cuda {

using gpu::OptionalStream;
using gpu::Scope;
using gpu::Status;

// memory_handlers.cpp
Status create_array(Scope& scope, CUarray* array, const CUDA_ARRAY_DESCRIPTOR* shape);
Status create_array_3d(Scope& scope, CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* shape);
Status create_mipmap(Scope& scope, CUmipmappedArray* array, const CUDA_ARRAY3D_DESCRIPTOR* shape,
                     unsigned levels);
Status create_physical(Scope& scope, CUmemGenericAllocationHandle* handle, std::size_t bytes,
                       const CUmemAllocationProp* properties);
Status read_attribute(Scope& scope, CUpointer_attribute attribute, CUdeviceptr address);
Status read_attributes(Scope& scope, unsigned count, CUpointer_attribute* attributes,
                       CUdeviceptr address);

// work_handlers.cpp
Status copy_shaped(Scope& scope, const CUDA_MEMCPY2D* copy, OptionalStream stream);
Status copy_shaped(Scope& scope, const CUDA_MEMCPY3D* copy, OptionalStream stream);
Status copy_shaped(Scope& scope, const CUDA_MEMCPY3D_PEER* copy, OptionalStream stream);
Status copy_batch(Scope& scope, CUdeviceptr* targets, CUdeviceptr* sources, std::size_t* sizes,
                  std::size_t count, CUstream stream);
Status copy_batch_3d(Scope& scope, std::size_t count, CUDA_MEMCPY3D_BATCH_OP* copies,
                     CUstream stream);
Status launch_configured(Scope& scope, const CUlaunchConfig* config, CUfunction function,
                         void** parameters, void** extra);
Status launch_on_devices(Scope& scope, CUDA_LAUNCH_PARAMS* launches, unsigned count);
// The oldest forms, whose block shape and parameters were set by earlier calls.
Status launch_one_block(Scope& scope, CUfunction function);
Status launch_grid(Scope& scope, CUfunction function, int width, int height);
Status launch_grid_in_stream(Scope& scope, CUfunction function, int width, int height,
                             CUstream stream);

struct ShapedCopy {
  template <typename Shape, typename... Rest>
  static Status run(Scope& scope, const Shape* copy, Rest... rest) {
    return copy_shaped(scope, copy, gpu::stream_among(copy, rest...));
  }
};

// code_handlers.cpp
Status get_variable(Scope& scope, CUdeviceptr* address);

// context_handlers.cpp
Status release_primary_context(Scope& scope, CUdevice device);
Status create_green_context(Scope& scope);
Status count_context_references(Scope& scope);

}  // namespace gpuopt::cuda

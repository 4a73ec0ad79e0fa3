// RMM's pool over the null driver. The few runtime calls that it makes go straight there.

#include <cuda.h>

// Clang 14 refuses an attribute of the old form before a namespace's name.
#include <rmm/detail/export.hpp>
#undef RMM_EXPORT
#define RMM_EXPORT [[gnu::visibility("default")]]

#include <rmm/mr/device/pool_memory_resource.hpp>

#include "tests/bench/pool_traces.hpp"

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return static_cast<cudaError_t>(cuEventRecord(event, stream));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return static_cast<cudaError_t>(cuEventCreate(event, flags));
}

// librmm.so would ask its own copy of the runtime, which finds no device.
rmm::cuda_device_id rmm::get_current_cuda_device() {
  return cuda_device_id{0};
}

int rmm::get_num_cuda_devices() {
  return 1;
}

namespace {

class Upstream final : public rmm::mr::device_memory_resource {
  void* do_allocate(std::size_t bytes, rmm::cuda_stream_view) override {
    CUdeviceptr address = 0;
    cuMemAlloc(&address, bytes);
    return reinterpret_cast<void*>(address);
  }

  void do_deallocate(void* address, std::size_t, rmm::cuda_stream_view) override {
    cuMemFree(reinterpret_cast<CUdeviceptr>(address));
  }
};

class Rmm {
 public:
  std::uintptr_t allocate(std::size_t bytes) {
    return reinterpret_cast<std::uintptr_t>(pool_.allocate(bytes));
  }

  void release(std::uintptr_t address, std::size_t bytes) {
    pool_.deallocate(reinterpret_cast<void*>(address), bytes);
  }

 private:
  Upstream upstream_;
  rmm::mr::pool_memory_resource<Upstream> pool_{&upstream_, std::size_t{1} << 30};
};

POOL_BENCHMARKS(Rmm);

}  // namespace

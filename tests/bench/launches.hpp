#pragma once

#include <string>
#include <vector>

#include "tests/bench/null_driver.hpp"

// Kernels that take turns on three live blocks, in a stream of their own.
class Launches {
 public:
  explicit Launches(std::size_t kernels) : kernels_(kernels) {
    cuInit(0);
    cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING);
    for (std::size_t index = 0; index < kernels; ++index)
      cuModuleGetFunction(&kernels_[index], nullptr, ("kernel" + std::to_string(index)).c_str());
    for (std::size_t index = 0; index < kNullKernelParameters; ++index) {
      if (index != 0) cuMemAlloc(&values_[index], 1 << 20);
      parameters_[index] = &values_[index];
    }
  }
  Launches(const Launches&) = delete;
  Launches& operator=(const Launches&) = delete;

  template <auto kLaunch = cuLaunchKernel>
  void next() {
    if (++turn_ == kernels_.size()) turn_ = 0;
    kLaunch(kernels_[turn_], 64, 1, 1, 256, 1, 1, 0, stream_, parameters_, nullptr);
  }

  void wait() { cuStreamSynchronize(stream_); }

 private:
  std::vector<CUfunction> kernels_;
  std::size_t turn_ = 0;
  CUstream stream_ = nullptr;
  CUdeviceptr values_[kNullKernelParameters] = {};
  void* parameters_[kNullKernelParameters] = {};
};

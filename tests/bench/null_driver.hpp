#pragma once

#include <cuda.h>

#include <cstddef>

inline constexpr std::size_t kNullKernelParameters = 4;

// cuLaunchKernel under a name that gpuopt does not know.
extern "C" decltype(cuLaunchKernel) unhooked_launch;

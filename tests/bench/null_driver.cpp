// A libcuda.so.1 whose calls cost nothing, so that all the time in a hook is gpuopt's. It has one
// context, no memory behind its addresses, and kernels that take three pointers and a count.

#include "tests/bench/null_driver.hpp"

#include <atomic>
#include <cstring>

namespace {

constexpr std::size_t kDeviceBytes = std::size_t{80} << 30;

std::atomic<std::uintptr_t> next_handle = 0x7000'0000'0000;

template <typename Value, typename Given>
CUresult answer(Value* place, Given value) {
  *place = (Value)value;
  return CUDA_SUCCESS;
}

template <typename Handle>
CUresult make(Handle* handle, std::size_t bytes = 1) {
  return answer(handle, next_handle.fetch_add((bytes + 511) / 512 * 512));
}

}  // namespace

#define SUCCEEDS(name, ...)    \
  CUresult name(__VA_ARGS__) { \
    return CUDA_SUCCESS;       \
  }
#define ANSWERS(name, body, ...) \
  CUresult name(__VA_ARGS__) {   \
    return body;                 \
  }

SUCCEEDS(cuInit, unsigned)
SUCCEEDS(cuCtxPushCurrent, CUcontext)
SUCCEEDS(cuCtxPopCurrent, CUcontext*)
SUCCEEDS(cuCtxSynchronize)
SUCCEEDS(cuDevicePrimaryCtxGetState, CUdevice, unsigned*, int*)
SUCCEEDS(cuDeviceGetUuid, CUuuid*, CUdevice)
SUCCEEDS(cuMemFree, CUdeviceptr)
SUCCEEDS(cuMemFreeHost, void*)
SUCCEEDS(cuPointerGetAttributes, unsigned, CUpointer_attribute*, void**, CUdeviceptr)
SUCCEEDS(cuMemsetD8Async, CUdeviceptr, unsigned char, size_t, CUstream)
SUCCEEDS(cuMemcpyHtoDAsync, CUdeviceptr, const void*, size_t, CUstream)
SUCCEEDS(cuMemcpyDtoHAsync, void*, CUdeviceptr, size_t, CUstream)
SUCCEEDS(cuMemcpyDtoDAsync, CUdeviceptr, CUdeviceptr, size_t, CUstream)
SUCCEEDS(cuStreamQuery, CUstream)
SUCCEEDS(cuStreamSynchronize, CUstream)
SUCCEEDS(cuStreamWaitEvent, CUstream, CUevent, unsigned)
SUCCEEDS(cuEventRecord, CUevent, CUstream)
SUCCEEDS(cuEventQuery, CUevent)
SUCCEEDS(cuEventSynchronize, CUevent)
SUCCEEDS(cuThreadExchangeStreamCaptureMode, CUstreamCaptureMode*)
SUCCEEDS(cuLaunchKernel, CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
         unsigned, CUstream, void**, void**)
SUCCEEDS(unhooked_launch, CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
         unsigned, CUstream, void**, void**)

ANSWERS(cuCtxGetCurrent, answer(context, 16UL), CUcontext* context)
ANSWERS(cuCtxGetId, answer(id, 1), CUcontext, unsigned long long* id)
ANSWERS(cuCtxGetDevice, answer(device, 0), CUdevice* device)
ANSWERS(cuCtxGetFlags, answer(flags, 0), unsigned* flags)
ANSWERS(cuDeviceTotalMem, answer(bytes, kDeviceBytes), size_t* bytes, CUdevice)
ANSWERS(cuDeviceGetAttribute, answer(value, 0), int* value, CUdevice_attribute, CUdevice)
ANSWERS(cuEventElapsedTime, answer(time, 0.01), float* time, CUevent, CUevent)
ANSWERS(cuMemAlloc, make(address, bytes), CUdeviceptr* address, size_t bytes)
ANSWERS(cuMemHostAlloc, CUDA_ERROR_OUT_OF_MEMORY, void**, size_t, unsigned)
ANSWERS(cuStreamCreate, make(stream), CUstream* stream, unsigned)
ANSWERS(cuEventCreate, make(event), CUevent* event, unsigned)
ANSWERS(cuModuleGetFunction, make(function), CUfunction* function, CUmodule, const char*)

// The header gives this name to a later version.
#undef cuEventElapsedTime
extern "C" ANSWERS(cuEventElapsedTime, answer(time, 0.01), float* time, CUevent, CUevent)

    CUresult cuDeviceGetName(char* name, int room, CUdevice) {
  std::strncpy(name, "no device", room);
  return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return answer(total, *free = kDeviceBytes);
}

CUresult cuFuncGetParamInfo(CUfunction, size_t index, size_t* offset, size_t* bytes) {
  *offset = index * sizeof(CUdeviceptr);
  return index < kNullKernelParameters ? answer(bytes, sizeof(CUdeviceptr))
                                       : CUDA_ERROR_INVALID_VALUE;
}

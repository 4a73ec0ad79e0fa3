// The table of the CUDA driver's calls. A row gives the name, the suffix of one of its exports, the
// CUDA version whose typedef describes that export, and the handler. PER_THREAD_CALL adds the
// export that uses the per-thread default stream.

// The older forms' typedefs are declared only with this.
#define __CUDA_API_VERSION_INTERNAL

#include "interpose/api/cuda_driver/code_handlers.hpp"
#include "interpose/api/cuda_driver/driver_api.hpp"
#include "interpose/api/cuda_driver/handlers.hpp"
#include "interpose/api/cuda_driver/resolver.hpp"
#include "interpose/api/gpu/contexts.hpp"
#include "interpose/api/gpu/copies.hpp"
#include "interpose/api/gpu/handle_memory.hpp"
#include "interpose/api/gpu/launches.hpp"
#include "interpose/api/gpu/marks.hpp"
#include "interpose/api/gpu/memory.hpp"
#include "interpose/api/gpu/streams.hpp"

// name is only ever pasted or quoted: cuda.h defines most names as macros.
#define ROW(row, symbol, name, is_per_thread, Function, ...) \
  GPUOPT_HOOK(row, symbol, name, 1, "", "", DriverApi<is_per_thread>, __VA_ARGS__, Function)
#define CALL(name, suffix, version, ...) \
  ROW(row_##name##suffix, #name #suffix, #name, false, PFN_##name##_v##version, __VA_ARGS__)
#define PER_THREAD_CALL(name, suffix, version, per_thread, ...)                               \
  ROW(row_##name##suffix, #name #suffix, #name, false, PFN_##name##_v##version, __VA_ARGS__); \
  ROW(row_##name##suffix##per_thread, #name #suffix #per_thread, #name, true,                 \
      PFN_##name##_v##version, __VA_ARGS__)

// Forms newer than the headers of CUDA 13.0. Newer runtimes ask for them whether or not they call
// them, and one that we do not know stops the optimisations.
using PFN_cuLaunchHostFunc_v13020 = CUresult (*)(CUstream, CUhostFn, void*, unsigned);

namespace gpuopt::cuda {

using namespace gpu;
using enum End::Side;

// Start-up and look-up
CALL(cuInit, , 2000, With<count_only>);
CALL(cuDriverGetVersion, , 2020, With<count_early>);
CALL(cuGetProcAddress, , 11030, With<resolve, 0, 1, 2>);
CALL(cuGetProcAddress, _v2, 12000, With<resolve, 0, 1, 2>);

// Contexts
CALL(cuCtxCreate, _v2, 3020, With<create_context, 0>);
CALL(cuCtxCreate, _v3, 11040, With<create_context, 0>);
CALL(cuCtxCreate, _v4, 12050, With<create_context, 0>);
CALL(cuCtxDestroy, , 2000, With<destroy_context>);
CALL(cuCtxDestroy, _v2, 4000, With<destroy_context>);
CALL(cuCtxAttach, , 2000, With<count_context_references>);
CALL(cuCtxDetach, , 2000, With<count_context_references>);
CALL(cuCtxSetCurrent, , 4000, With<switch_context>);
CALL(cuCtxPushCurrent, _v2, 4000, With<switch_context>);
CALL(cuCtxPopCurrent, _v2, 4000, With<switch_context>);
CALL(cuCtxSetLimit, , 3010, With<reserve_memory>);
CALL(cuCtxEnablePeerAccess, , 4000, With<enable_peer_access>);
CALL(cuCtxSynchronize, , 2000, With<wait_for_all_streams>);
CALL(cuCtxSynchronize, _v2, 13000, With<wait_for_streams_of>);
CALL(cuCtxRecordEvent, , 12050, With<record_event_over_context, 1>);
CALL(cuCtxWaitEvent, , 12050, With<order_context_after_event, 0>);
CALL(cuDevicePrimaryCtxRetain, , 7000, With<reserve_memory>);
CALL(cuDevicePrimaryCtxRelease, , 7000, With<release_primary_context>);
CALL(cuDevicePrimaryCtxReset, , 7000, With<reset_primary_context>);
CALL(cuDevicePrimaryCtxRelease, _v2, 11000, With<release_primary_context>);
CALL(cuDevicePrimaryCtxReset, _v2, 11000, With<reset_primary_context>);
CALL(cuGreenCtxCreate, , 12040, With<create_green_context>);

// Code
CALL(cuModuleLoad, , 2000, With<load_code_file, 0, 1>);
CALL(cuModuleLoadData, , 2000, With<load_code, 0, 1>);
CALL(cuModuleLoadDataEx, , 2010, With<load_code, 0, 1>);
CALL(cuModuleLoadFatBinary, , 2000, With<load_code, 0, 1>);
CALL(cuLibraryLoadData, , 12000, With<load_code, 0, 1>);
CALL(cuLibraryLoadFromFile, , 12000, With<load_code_file, 0, 1>);
CALL(cuLibraryGetModule, , 12000, With<get_library_module>);
CALL(cuLibraryGetGlobal, , 12000, With<get_variable, 0>);
CALL(cuLibraryGetManaged, , 12000, With<get_variable, 0>);
CALL(cuFuncLoad, , 12040, With<reserve_memory>);
CALL(cuModuleGetGlobal, _v2, 3020, With<get_variable, 0>);
CALL(cuModuleGetFunction, , 2000, With<get_function>);
CALL(cuLibraryGetKernel, , 12000, With<get_kernel>);
CALL(cuKernelGetFunction, , 12000, With<get_function_of_kernel>);
CALL(cuModuleUnload, , 2000, With<unload_code>);
CALL(cuLibraryUnload, , 12000, With<unload_code>);

// Allocating and freeing
CALL(cuMemAlloc, _v2, 3020, With<allocate_device>);
CALL(cuMemAllocPitch, _v2, 3020, With<allocate_pitched, 0, 1, 3>);
CALL(cuMemAllocManaged, , 6000, With<allocate_managed, 0, 1>);
CALL(cuMemAllocHost, _v2, 3020, With<allocate_pinned>);
CALL(cuMemHostAlloc, , 2020, With<allocate_pinned_with_flags>);
CALL(cuMemHostRegister, , 4000, With<register_host>);
CALL(cuMemHostRegister, _v2, 6050, With<register_host>);
PER_THREAD_CALL(cuMemAllocAsync, , 11020, _ptsz, With<allocate_in_stream>);
PER_THREAD_CALL(cuMemAllocFromPoolAsync, , 11020, _ptsz, With<allocate_from_pool, 0, 1, 3>);
CALL(cuMemFree, _v2, 3020, With<free_device>);
CALL(cuMemFreeHost, , 2000, With<free_pinned>);
CALL(cuMemHostUnregister, , 4000, With<unregister_host>);
PER_THREAD_CALL(cuMemFreeAsync, , 11020, _ptsz, With<free_in_stream>);
CALL(cuArrayCreate, _v2, 3020, With<create_array>);
CALL(cuArray3DCreate, _v2, 3020, With<create_array_3d>);
CALL(cuMipmappedArrayCreate, , 5000, With<create_mipmap>);
CALL(cuArrayDestroy, , 2000, With<destroy_array>);
CALL(cuMipmappedArrayDestroy, , 5000, With<destroy_array>);
CALL(cuMemCreate, , 10020, With<create_physical, 0, 1, 2>);
CALL(cuMemRetainAllocationHandle, , 11000, With<retain_physical>);
CALL(cuMemRelease, , 10020, With<release_physical>);
CALL(cuMemMap, , 10020, With<map_physical, 0, 3>);
CALL(cuMemUnmap, , 10020, With<unmap_physical>);
CALL(cuMemSetAccess, , 10020, With<reserve_memory>);
CALL(cuIpcOpenMemHandle, , 4010, With<import_memory>);
CALL(cuIpcOpenMemHandle, _v2, 11000, With<import_memory>);
CALL(cuIpcCloseMemHandle, , 4010, With<ask_about>);

// Asking about memory, and exporting it
CALL(cuMemGetInfo, _v2, 3020, With<report_free_memory, 0>);
CALL(cuMemGetAddressRange, _v2, 3020, With<ask_about, 2>);
CALL(cuMemHostGetDevicePointer, _v2, 3020, With<get_device_pointer, 1>);
CALL(cuMemHostGetFlags, , 2030, With<ask_about, 1>);
CALL(cuPointerGetAttribute, , 4000, With<read_attribute, 1, 2>);
CALL(cuPointerGetAttributes, , 7000, With<read_attributes, 0, 1, 3>);
CALL(cuPointerSetAttribute, , 6000, With<export_block, 2>);
CALL(cuMemAdvise, , 8000, With<advise, 0, 1>);
CALL(cuMemAdvise, _v2, 12020, With<advise, 0, 1>);
CALL(cuTexObjectCreate, , 5000, With<create_texture, 1>);
CALL(cuIpcGetMemHandle, , 4010, With<export_block, 1>);
CALL(cuMemGetHandleForAddressRange, , 11070, With<export_block, 1>);

// Copies
PER_THREAD_CALL(cuMemcpy, , 4000, _ptds, Copy<kUnified, kUnified>);
PER_THREAD_CALL(cuMemcpyAsync, , 4000, _ptsz, Copy<kUnified, kUnified>);
PER_THREAD_CALL(cuMemcpyPeer, , 4000, _ptds, Copy<kDevice, kDevice, 0, 2, 4>);
PER_THREAD_CALL(cuMemcpyPeerAsync, , 4000, _ptsz, Copy<kDevice, kDevice, 0, 2, 4>);
PER_THREAD_CALL(cuMemcpyHtoD, _v2, 3020, _ptds, Copy<kDevice, kHost>);
PER_THREAD_CALL(cuMemcpyHtoDAsync, _v2, 3020, _ptsz, Copy<kDevice, kHost>);
PER_THREAD_CALL(cuMemcpyDtoH, _v2, 3020, _ptds, Copy<kHost, kDevice>);
PER_THREAD_CALL(cuMemcpyDtoHAsync, _v2, 3020, _ptsz, Copy<kHost, kDevice>);
PER_THREAD_CALL(cuMemcpyDtoD, _v2, 3020, _ptds, Copy<kDevice, kDevice>);
PER_THREAD_CALL(cuMemcpyDtoDAsync, _v2, 3020, _ptsz, Copy<kDevice, kDevice>);
PER_THREAD_CALL(cuMemcpyHtoA, _v2, 3020, _ptds, Copy<kArray, kHost, 0, 2, 3>);
PER_THREAD_CALL(cuMemcpyHtoAAsync, _v2, 3020, _ptsz, Copy<kArray, kHost, 0, 2, 3>);
PER_THREAD_CALL(cuMemcpyAtoH, _v2, 3020, _ptds, Copy<kHost, kArray, 0, 1, 3>);
PER_THREAD_CALL(cuMemcpyAtoHAsync, _v2, 3020, _ptsz, Copy<kHost, kArray, 0, 1, 3>);
PER_THREAD_CALL(cuMemcpyDtoA, _v2, 3020, _ptds, Copy<kArray, kDevice, 0, 2, 3>);
PER_THREAD_CALL(cuMemcpyAtoD, _v2, 3020, _ptds, Copy<kDevice, kArray, 0, 1, 3>);
PER_THREAD_CALL(cuMemcpyAtoA, _v2, 3020, _ptds, Copy<kArray, kArray, 0, 2, 4>);
PER_THREAD_CALL(cuMemcpy2D, _v2, 3020, _ptds, ShapedCopy);
PER_THREAD_CALL(cuMemcpy2DAsync, _v2, 3020, _ptsz, ShapedCopy);
PER_THREAD_CALL(cuMemcpy2DUnaligned, _v2, 3020, _ptds, ShapedCopy);
PER_THREAD_CALL(cuMemcpy3D, _v2, 3020, _ptds, ShapedCopy);
PER_THREAD_CALL(cuMemcpy3DAsync, _v2, 3020, _ptsz, ShapedCopy);
PER_THREAD_CALL(cuMemcpy3DPeer, , 4000, _ptds, ShapedCopy);
PER_THREAD_CALL(cuMemcpy3DPeerAsync, , 4000, _ptsz, ShapedCopy);
PER_THREAD_CALL(cuMemcpyBatchAsync, , 12080, _ptsz, With<copy_batch, 0, 1, 2, 3, 8>);
PER_THREAD_CALL(cuMemcpyBatchAsync, _v2, 13000, _ptsz, With<copy_batch, 0, 1, 2, 3, 7>);
PER_THREAD_CALL(cuMemcpy3DBatchAsync, , 12080, _ptsz, With<copy_batch_3d, 0, 1, 4>);
PER_THREAD_CALL(cuMemcpy3DBatchAsync, _v2, 13000, _ptsz, With<copy_batch_3d, 0, 1, 3>);

// Sets
PER_THREAD_CALL(cuMemsetD8, _v2, 3020, _ptds, Set);
PER_THREAD_CALL(cuMemsetD8Async, , 3020, _ptsz, Set);
PER_THREAD_CALL(cuMemsetD16, _v2, 3020, _ptds, Set);
PER_THREAD_CALL(cuMemsetD16Async, , 3020, _ptsz, Set);
PER_THREAD_CALL(cuMemsetD32, _v2, 3020, _ptds, Set);
PER_THREAD_CALL(cuMemsetD32Async, , 3020, _ptsz, Set);
PER_THREAD_CALL(cuMemsetD2D8, _v2, 3020, _ptds, Set2D);
PER_THREAD_CALL(cuMemsetD2D8Async, , 3020, _ptsz, Set2D);
PER_THREAD_CALL(cuMemsetD2D16, _v2, 3020, _ptds, Set2D);
PER_THREAD_CALL(cuMemsetD2D16Async, , 3020, _ptsz, Set2D);
PER_THREAD_CALL(cuMemsetD2D32, _v2, 3020, _ptds, Set2D);
PER_THREAD_CALL(cuMemsetD2D32Async, , 3020, _ptsz, Set2D);

// Launches
PER_THREAD_CALL(cuLaunchKernel, , 4000, _ptsz, With<launch>);
PER_THREAD_CALL(cuLaunchKernelEx, , 11060, _ptsz, With<launch_configured>);
PER_THREAD_CALL(cuLaunchCooperativeKernel, , 9000, _ptsz, With<launch_cooperative>);
CALL(cuLaunchCooperativeKernelMultiDevice, , 9000, With<launch_on_devices, 0, 1>);
CALL(cuLaunch, , 2000, With<launch_one_block>);
CALL(cuLaunchGrid, , 2000, With<launch_grid>);
CALL(cuLaunchGridAsync, , 2000, With<launch_grid_in_stream>);
PER_THREAD_CALL(cuGraphLaunch, , 10000, _ptsz, With<launch_graph>);
CALL(cuGraphInstantiateWithFlags, , 11040, With<reserve_memory>);
PER_THREAD_CALL(cuGraphInstantiateWithParams, , 12000, _ptsz, With<reserve_memory>);
PER_THREAD_CALL(cuGraphUpload, , 11010, _ptsz, With<reserve_memory>);

// Streams and events
CALL(cuStreamCreate, , 2000, With<create_stream>);
CALL(cuStreamCreateWithPriority, , 5050, With<create_stream, 0, 1>);
CALL(cuStreamDestroy, , 2000, With<destroy_stream>);
CALL(cuStreamDestroy, _v2, 4000, With<destroy_stream>);
PER_THREAD_CALL(cuStreamQuery, , 2000, _ptsz, With<query_stream>);
PER_THREAD_CALL(cuStreamSynchronize, , 2000, _ptsz, With<wait_for_stream>);
PER_THREAD_CALL(cuStreamWaitEvent, , 3020, _ptsz, With<order_after_event, 0, 1>);
PER_THREAD_CALL(cuStreamBeginCapture, , 10000, _ptsz, With<begin_capture, 0>);
PER_THREAD_CALL(cuStreamBeginCapture, _v2, 10010, _ptsz, With<begin_capture, 0>);
PER_THREAD_CALL(cuStreamBeginCaptureToGraph, , 12030, _ptsz, With<begin_capture, 0>);
PER_THREAD_CALL(cuStreamEndCapture, , 10000, _ptsz, With<end_capture, 0>);
CALL(cuEventCreate, , 2000, With<create_event>);
CALL(cuEventDestroy, , 2000, With<destroy_event>);
CALL(cuEventDestroy, _v2, 4000, With<destroy_event>);
PER_THREAD_CALL(cuEventRecord, , 2000, _ptsz, With<record_event>);
PER_THREAD_CALL(cuEventRecordWithFlags, , 11010, _ptsz, With<record_event, 0, 1>);
CALL(cuEventQuery, , 2000, With<query_event>);
CALL(cuEventElapsedTime, , 2000, With<time_event, 2>);
CALL(cuEventElapsedTime, _v2, 12080, With<time_event, 2>);
CALL(cuEventSynchronize, , 2000, With<wait_for_event>);

// Other work in a stream
PER_THREAD_CALL(cuLaunchHostFunc, , 10000, _ptsz, With<submit_opaque, 0>);
PER_THREAD_CALL(cuLaunchHostFunc, _v2, 13020, _ptsz, With<submit_opaque, 0>);
PER_THREAD_CALL(cuStreamAddCallback, , 5000, _ptsz, With<submit_opaque, 0>);
PER_THREAD_CALL(cuStreamAttachMemAsync, , 6000, _ptsz, With<submit_opaque_for, 1, 0>);
PER_THREAD_CALL(cuStreamWaitValue32, , 8000, _ptsz, With<submit_opaque_for, 1, 0>);
PER_THREAD_CALL(cuStreamWaitValue32, _v2, 11070, _ptsz, With<submit_opaque_for, 1, 0>);
PER_THREAD_CALL(cuStreamWaitValue64, , 9000, _ptsz, With<submit_opaque_for, 1, 0>);
PER_THREAD_CALL(cuStreamWaitValue64, _v2, 11070, _ptsz, With<submit_opaque_for, 1, 0>);
PER_THREAD_CALL(cuStreamWriteValue32, , 8000, _ptsz, With<submit_opaque_for, 1, 0>);
PER_THREAD_CALL(cuStreamWriteValue32, _v2, 11070, _ptsz, With<submit_opaque_for, 1, 0>);
PER_THREAD_CALL(cuStreamWriteValue64, , 9000, _ptsz, With<submit_opaque_for, 1, 0>);
PER_THREAD_CALL(cuStreamWriteValue64, _v2, 11070, _ptsz, With<submit_opaque_for, 1, 0>);
PER_THREAD_CALL(cuStreamBatchMemOp, , 8000, _ptsz, With<submit_opaque, 0>);
PER_THREAD_CALL(cuStreamBatchMemOp, _v2, 11070, _ptsz, With<submit_opaque, 0>);
PER_THREAD_CALL(cuMemPrefetchAsync, , 8000, _ptsz, With<prefetch, 0, 1, 3>);
PER_THREAD_CALL(cuMemPrefetchAsync, _v2, 12020, _ptsz, With<prefetch, 0, 1, 4>);
PER_THREAD_CALL(cuMemPrefetchBatchAsync, , 13000, _ptsz, With<prefetch_batch, 0, 1, 2, 7>);
PER_THREAD_CALL(cuMemDiscardBatchAsync, , 13000, _ptsz, With<submit_opaque, 4>);
PER_THREAD_CALL(cuMemDiscardAndPrefetchBatchAsync, , 13000, _ptsz,
                With<prefetch_batch, 0, 1, 2, 7>);
PER_THREAD_CALL(cuMemBatchDecompressAsync, , 12060, _ptsz, With<submit_opaque, 4>);
PER_THREAD_CALL(cuMemMapArrayAsync, , 11010, _ptsz, With<submit_opaque, 2>);
PER_THREAD_CALL(cuSignalExternalSemaphoresAsync, , 10000, _ptsz, With<submit_opaque, 3>);
PER_THREAD_CALL(cuWaitExternalSemaphoresAsync, , 10000, _ptsz, With<submit_opaque, 3>);
PER_THREAD_CALL(cuGraphicsMapResources, , 3000, _ptsz, With<submit_opaque, 2>);
PER_THREAD_CALL(cuGraphicsUnmapResources, , 3000, _ptsz, With<submit_opaque, 2>);

}  // namespace gpuopt::cuda

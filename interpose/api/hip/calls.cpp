// The table of HIP's calls. A row gives the name, the version of its symbol, and the handler. The
// type comes from the header, or from the row where some release overloads or lacks the name.
// PER_THREAD adds the export that uses the per-thread default stream, and takes its version.

#include "interpose/api/gpu/contexts.hpp"
#include "interpose/api/gpu/handle_memory.hpp"
#include "interpose/api/gpu/launches.hpp"
#include "interpose/api/gpu/marks.hpp"
#include "interpose/api/gpu/memory.hpp"
#include "interpose/api/gpu/streams.hpp"
#include "interpose/api/hip/copy_handlers.hpp"
#include "interpose/api/hip/device_handlers.hpp"
#include "interpose/api/hip/launch_handlers.hpp"
#include "interpose/api/hip/memory_handlers.hpp"
#include "interpose/api/hip/runtime_api.hpp"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

// NOLINTBEGIN(bugprone-macro-parentheses): types and parameter lists cannot be enclosed
#define ROW(row, symbol, name, version, ...)                            \
  GPUOPT_HOOK(row, symbol, #name, 2, "hip_" #version, "", __VA_ARGS__); \
  GPUOPT_EXPORT(row, symbol, 1, "hip_" #version)
#define TYPED_CALL(name, version, parameters, ...) \
  using name##Handler = __VA_ARGS__;               \
  using name##Function = hipError_t(*) parameters; \
  ROW(row_##name, #name, name, version, RuntimeApi<false>, name##Handler, name##Function)
#define CALL(name, version, ...)            \
  using name##Handler = __VA_ARGS__;        \
  using name##Function = decltype(&::name); \
  ROW(row_##name, #name, name, version, RuntimeApi<false>, name##Handler, name##Function)
#define PER_THREAD(name, version)                                                     \
  ROW(row_##name##_spt, #name "_spt", name, version, RuntimeApi<true>, name##Handler, \
      name##Function)
// The same function under its C++ name.
#define MANGLED(name, version, symbol) \
  ROW(row_##name##_mangled, symbol, name, version, RuntimeApi<false>, name##Handler, name##Function)
#define UNRECORDED(name, version, ...) \
  ROW(row_##name, #name, name, version, UnrecordedApi, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

namespace gpuopt::hip {

using namespace gpu;
using enum End::Side;
using enum Opaque;
using std::size_t;
using Stream = hipStream_t;
using Flags = unsigned long long;

// Start-up, look-up and errors
CALL(hipInit, 4.2, With<count_only>);
CALL(hipGetDeviceCount, 4.2, With<count_early>);
TYPED_CALL(hipGetProcAddress, 6.1, (const char*, void**, int, std::uint64_t, void*),
           With<resolve, 0, 1>);
PER_THREAD(hipGetProcAddress, 7.2);
TYPED_CALL(hipGetDriverEntryPoint, 7.1, (const char*, void**, Flags, void*), With<resolve, 0, 1>);
PER_THREAD(hipGetDriverEntryPoint, 7.1);
UNRECORDED(hipGetLastError, 4.2, ReadLastError<true>, hipError_t (*)());
UNRECORDED(hipPeekAtLastError, 4.2, ReadLastError<false>, hipError_t (*)());

// Devices
CALL(hipSetDevice, 4.2, With<switch_context>);
CALL(hipDeviceReset, 4.2, ResetDevice);
CALL(hipDeviceSynchronize, 4.2, With<wait_for_device>);
TYPED_CALL(hipDeviceSetLimit, 5.3, (int, size_t), With<reserve_memory>);
CALL(hipDeviceEnablePeerAccess, 4.2, With<enable_peer_access>);
CALL(hipDeviceDisablePeerAccess, 4.2, With<count_only>);
CALL(hipCtxEnablePeerAccess, 4.2, With<enable_peer_access>);
CALL(hipCtxSynchronize, 4.2, With<wait_for_device>);
TYPED_CALL(hipGreenCtxCreate, 7.14, (void**, void*, int, unsigned), With<use_execution_context>);
TYPED_CALL(hipDeviceGetExecutionCtx, 7.14, (void**, int), With<use_execution_context>);

// Code
CALL(hipModuleLoad, 4.2, With<reserve_memory>);
CALL(hipModuleLoadData, 4.2, With<reserve_memory>);
CALL(hipModuleLoadDataEx, 4.2, With<reserve_memory>);
TYPED_CALL(hipModuleLoadFatBinary, 7.1, (hipModule_t*, const void*), With<reserve_memory>);
CALL(hipModuleGetGlobal, 4.2, With<get_variable, 0>);
CALL(hipModuleGetFunction, 4.2, With<get_function>);
TYPED_CALL(hipGetFuncBySymbol, 6.2, (hipFunction_t*, const void*), With<get_function_of_symbol>);
TYPED_CALL(hipLibraryGetKernel, 7.2, (void**, void*, const char*), With<get_kernel>);
TYPED_CALL(hipKernelGetFunction, 7.2, (hipFunction_t*, void*), With<get_function_of_kernel>);
CALL(hipModuleUnload, 4.2, With<unload_code>);
TYPED_CALL(hipLibraryUnload, 7.2, (void*), With<unload_code>);
UNRECORDED(__hipRegisterManagedVar, 4.2, RegisterManagedVariable,
           void (*)(void*, void**, void*, const char*, size_t, unsigned));
UNRECORDED(__hipUnregisterFatBinary, 4.2, UnregisterKernels, void (*)(void**));

// Allocating and freeing
TYPED_CALL(hipMalloc, 4.2, (void**, size_t), UnlessEmpty<With<allocate_device>>);
TYPED_CALL(hipExtMallocWithFlags, 4.2, (void**, size_t, unsigned),
           UnlessEmpty<With<allocate_with_flags>>);
TYPED_CALL(hipMallocPitch, 4.2, (void**, size_t*, size_t, size_t), With<allocate_2d>);
CALL(hipMemAllocPitch, 4.2, With<allocate_2d, 0, 1, 2, 3>);
CALL(hipMalloc3D, 4.2, With<allocate_3d>);
TYPED_CALL(hipMallocManaged, 4.2, (void**, size_t, unsigned),
           UnlessEmpty<With<allocate_managed, 0, 1>>);
TYPED_CALL(hipMallocHost, 4.2, (void**, size_t), UnlessEmpty<With<allocate_pinned>>);
TYPED_CALL(hipMemAllocHost, 4.2, (void**, size_t), UnlessEmpty<With<allocate_pinned>>);
TYPED_CALL(hipHostMalloc, 4.2, (void**, size_t, unsigned), UnlessEmpty<With<host_malloc>>);
TYPED_CALL(hipHostAlloc, 4.2, (void**, size_t, unsigned), UnlessEmpty<With<host_alloc>>);
CALL(hipHostRegister, 4.2, With<register_host>);
TYPED_CALL(hipMallocAsync, 5.1, (void**, size_t, Stream), UnlessEmpty<With<allocate_in_stream>>);
TYPED_CALL(hipMallocFromPoolAsync, 5.1, (void**, size_t, hipMemPool_t, Stream),
           UnlessEmpty<With<allocate_from_pool, 0, 1, 3>>);
CALL(hipFree, 4.2, With<free_device>);
CALL(hipFreeHost, 4.2, With<free_pinned>);
CALL(hipHostFree, 4.2, With<free_pinned>);
CALL(hipHostUnregister, 4.2, With<unregister_host>);
CALL(hipFreeAsync, 5.1, With<free_in_stream>);
CALL(hipMemPoolTrimTo, 5.1, With<count_only>);
CALL(hipMemPoolDestroy, 5.1, With<count_only>);
CALL(hipMallocArray, 4.2, With<allocate_array, 0, 1, 2, 3>);
CALL(hipMalloc3DArray, 4.2, With<allocate_array_3d, 0, 1, 2>);
CALL(hipMallocMipmappedArray, 4.2, With<allocate_mipmap>);
CALL(hipArrayCreate, 4.2, With<create_array>);
CALL(hipArray3DCreate, 4.2, With<create_array_3d>);
CALL(hipMipmappedArrayCreate, 4.2, With<create_mipmap>);
CALL(hipFreeArray, 4.2, With<destroy_array>);
CALL(hipArrayDestroy, 4.3, With<destroy_array>);
CALL(hipFreeMipmappedArray, 4.2, With<destroy_array>);
CALL(hipMipmappedArrayDestroy, 4.2, With<destroy_array>);
CALL(hipMemCreate, 5.1, With<create_physical, 0, 1, 2>);
CALL(hipMemRetainAllocationHandle, 5.1, With<retain_physical>);
CALL(hipMemRelease, 5.1, With<release_physical>);
CALL(hipMemMap, 5.1, With<map_physical, 0, 3>);
CALL(hipMemUnmap, 5.1, With<unmap_physical>);
CALL(hipMemSetAccess, 5.1, With<reserve_memory>);
CALL(hipIpcOpenMemHandle, 4.2, With<import_memory>);
CALL(hipIpcCloseMemHandle, 4.2, With<ask_about>);

// Asking about memory, and exporting it
CALL(hipMemGetInfo, 4.2, With<report_free_memory, 0>);
CALL(hipMemGetAddressRange, 4.2, With<ask_about, 2>);
CALL(hipMemPtrGetInfo, 4.2, With<ask_about, 0>);
TYPED_CALL(hipHostGetDevicePointer, 4.2, (void**, void*, unsigned), With<get_device_pointer, 1>);
CALL(hipHostGetFlags, 4.2, With<ask_about, 1>);
CALL(hipMemRangeGetAttribute, 4.2, With<ask_about, 3>);
CALL(hipMemRangeGetAttributes, 4.2, With<ask_about, 4>);
CALL(hipPointerGetAttributes, 4.2, With<ask_about, 1>);
CALL(hipPointerGetAttribute, 5.0, With<read_attribute, 1, 2>);
CALL(hipDrvPointerGetAttributes, 5.0, With<read_attributes, 0, 1, 3>);
TYPED_CALL(hipPointerSetAttribute, 4.2, (const void*, int, void*), With<export_block, 2>);
CALL(hipMemAdvise, 4.2, With<advise, 0, 1>);
TYPED_CALL(hipMemAdvise_v2, 7.1, (const void*, size_t, int, hipMemLocation), With<advise, 0, 1>);
TYPED_CALL(hipCreateTextureObject, 4.2, (void*, const void*, const void*, const void*),
           With<create_texture, 1>);
CALL(hipIpcGetMemHandle, 4.2, With<export_block, 1>);
TYPED_CALL(hipMemGetHandleForAddressRange, 6.5, (void*, void*, size_t, int, Flags),
           With<export_block, 1>);

// Linear copies
CALL(hipMemcpy, 4.2, CopyByKind<kNeither, 1, 2, 3>);
PER_THREAD(hipMemcpy, 5.2);
CALL(hipMemcpyAsync, 4.2, CopyByKind<kNeither, 1, 2, 3>);
PER_THREAD(hipMemcpyAsync, 5.2);
CALL(hipMemcpyWithStream, 4.2, With<copy_with_stream>);
CALL(hipMemcpyHtoD, 4.2, Copy<kDevice, kHost>);
CALL(hipMemcpyHtoDAsync, 4.2, Copy<kDevice, kHost>);
CALL(hipMemcpyDtoH, 4.2, Copy<kHost, kDevice>);
CALL(hipMemcpyDtoHAsync, 4.2, Copy<kHost, kDevice>);
CALL(hipMemcpyDtoD, 4.2, Copy<kDevice, kDevice>);
CALL(hipMemcpyDtoDAsync, 4.2, Copy<kDevice, kDevice>);
CALL(hipMemcpyPeer, 4.2, Copy<kDevice, kDevice, 0, 2, 4>);
CALL(hipMemcpyPeerAsync, 4.2, Copy<kDevice, kDevice, 0, 2, 4>);
TYPED_CALL(hipMemcpyBatchAsync, 7.1,
           (void**, void**, size_t*, size_t, void*, size_t*, size_t, size_t*, Stream),
           With<copy_batch, 0, 1, 2, 3, 8>);

// Copies with symbols and arrays
TYPED_CALL(hipMemcpyToSymbol, 4.2, (const void*, const void*, size_t, size_t, hipMemcpyKind),
           CopyByKind<kTarget, 1, 2, 4>);
PER_THREAD(hipMemcpyToSymbol, 5.2);
TYPED_CALL(hipMemcpyToSymbolAsync, 4.2,
           (const void*, const void*, size_t, size_t, hipMemcpyKind, Stream),
           CopyByKind<kTarget, 1, 2, 4>);
PER_THREAD(hipMemcpyToSymbolAsync, 5.3);
TYPED_CALL(hipMemcpyFromSymbol, 4.2, (void*, const void*, size_t, size_t, hipMemcpyKind),
           CopyByKind<kSource, 1, 2, 4>);
PER_THREAD(hipMemcpyFromSymbol, 5.2);
TYPED_CALL(hipMemcpyFromSymbolAsync, 4.2,
           (void*, const void*, size_t, size_t, hipMemcpyKind, Stream),
           CopyByKind<kSource, 1, 2, 4>);
PER_THREAD(hipMemcpyFromSymbolAsync, 5.3);
CALL(hipMemcpyToArray, 4.2, CopyByKind<kTarget, 3, 4, 5>);
CALL(hipMemcpyFromArray, 4.2, CopyByKind<kSource, 1, 4, 5>);
PER_THREAD(hipMemcpyFromArray, 5.3);
CALL(hipMemcpyHtoA, 4.2, Copy<kArray, kHost, 0, 2, 3>);
CALL(hipMemcpyAtoH, 4.2, Copy<kHost, kArray, 0, 1, 3>);
TYPED_CALL(hipMemcpyHtoAAsync, 6.2, (hipArray_t, size_t, const void*, size_t, Stream),
           Copy<kArray, kHost, 0, 2, 3>);
TYPED_CALL(hipMemcpyAtoHAsync, 6.2, (void*, hipArray_t, size_t, size_t, Stream),
           Copy<kHost, kArray, 0, 1, 3>);
TYPED_CALL(hipMemcpyDtoA, 6.2, (hipArray_t, size_t, void*, size_t), Copy<kArray, kDevice, 0, 2, 3>);
TYPED_CALL(hipMemcpyAtoD, 6.2, (void*, hipArray_t, size_t, size_t), Copy<kDevice, kArray, 0, 1, 3>);
TYPED_CALL(hipMemcpyAtoA, 6.2, (hipArray_t, size_t, hipArray_t, size_t, size_t),
           Copy<kArray, kArray, 0, 2, 4>);

// Copies in two and three dimensions
CALL(hipMemcpy2D, 4.2, Copy2D<kNeither, 2, 4>);
PER_THREAD(hipMemcpy2D, 5.2);
CALL(hipMemcpy2DAsync, 4.2, Copy2D<kNeither, 2, 4>);
PER_THREAD(hipMemcpy2DAsync, 5.3);
CALL(hipMemcpy2DToArray, 4.2, Copy2D<kTarget, 3, 5>);
PER_THREAD(hipMemcpy2DToArray, 5.2);
CALL(hipMemcpy2DToArrayAsync, 4.3, Copy2D<kTarget, 3, 5>);
PER_THREAD(hipMemcpy2DToArrayAsync, 5.3);
CALL(hipMemcpy2DFromArray, 4.2, Copy2D<kSource, 2, 5>);
PER_THREAD(hipMemcpy2DFromArray, 5.2);
CALL(hipMemcpy2DFromArrayAsync, 4.2, Copy2D<kSource, 2, 5>);
PER_THREAD(hipMemcpy2DFromArrayAsync, 5.3);
TYPED_CALL(hipMemcpy2DArrayToArray, 6.2,
           (hipArray_t, size_t, size_t, hipArray_t, size_t, size_t, size_t, size_t, hipMemcpyKind),
           Copy2D<kBoth, 3, 6>);
CALL(hipMemcpyParam2D, 4.2, ShapedCopy);
CALL(hipMemcpyParam2DAsync, 4.2, ShapedCopy);
CALL(hipDrvMemcpy2DUnaligned, 4.3, ShapedCopy);
CALL(hipMemcpy3D, 4.2, ShapedCopy);
PER_THREAD(hipMemcpy3D, 5.2);
CALL(hipMemcpy3DAsync, 4.2, ShapedCopy);
PER_THREAD(hipMemcpy3DAsync, 5.3);
CALL(hipDrvMemcpy3D, 4.2, ShapedCopy);
CALL(hipDrvMemcpy3DAsync, 4.2, ShapedCopy);
TYPED_CALL(hipMemcpy3DPeer, 7.1, (const PeerCopy3D*), ShapedCopy);
TYPED_CALL(hipMemcpy3DPeerAsync, 7.1, (const PeerCopy3D*, Stream), ShapedCopy);
TYPED_CALL(hipMemcpy3DBatchAsync, 7.1, (size_t, BatchCopy3D*, size_t*, Flags, Stream),
           With<copy_batch_3d, 0, 1, 4>);

// Sets
CALL(hipMemset, 4.2, SetBytes);
PER_THREAD(hipMemset, 5.2);
CALL(hipMemsetAsync, 4.2, SetBytes);
PER_THREAD(hipMemsetAsync, 5.3);
CALL(hipMemset2D, 4.2, SetBytes2D);
PER_THREAD(hipMemset2D, 5.2);
CALL(hipMemset2DAsync, 4.2, SetBytes2D);
PER_THREAD(hipMemset2DAsync, 5.3);
CALL(hipMemset3D, 4.2, SetBytes3D);
PER_THREAD(hipMemset3D, 5.2);
CALL(hipMemset3DAsync, 4.2, SetBytes3D);
PER_THREAD(hipMemset3DAsync, 5.3);
CALL(hipMemsetD8, 4.2, Set);
CALL(hipMemsetD8Async, 4.2, Set);
CALL(hipMemsetD16, 4.2, Set);
CALL(hipMemsetD16Async, 4.2, Set);
CALL(hipMemsetD32, 4.2, Set);
CALL(hipMemsetD32Async, 4.2, Set);
TYPED_CALL(hipMemsetD2D8, 7.1, (void*, size_t, std::uint8_t, size_t, size_t), Set2D);
TYPED_CALL(hipMemsetD2D8Async, 7.1, (void*, size_t, std::uint8_t, size_t, size_t, Stream), Set2D);
TYPED_CALL(hipMemsetD2D16, 7.1, (void*, size_t, std::uint16_t, size_t, size_t), Set2D);
TYPED_CALL(hipMemsetD2D16Async, 7.1, (void*, size_t, std::uint16_t, size_t, size_t, Stream), Set2D);
TYPED_CALL(hipMemsetD2D32, 7.1, (void*, size_t, std::uint32_t, size_t, size_t), Set2D);
TYPED_CALL(hipMemsetD2D32Async, 7.1, (void*, size_t, std::uint32_t, size_t, size_t, Stream), Set2D);

// Launches
CALL(hipLaunchKernel, 4.2, With<launch_kernel>);
PER_THREAD(hipLaunchKernel, 5.2);
TYPED_CALL(hipLaunchCooperativeKernel, 4.2, (const void*, dim3, dim3, void**, unsigned, Stream),
           With<launch_kernel_cooperatively>);
PER_THREAD(hipLaunchCooperativeKernel, 5.2);
CALL(hipExtLaunchKernel, 4.2, With<launch_between_events>);
TYPED_CALL(hipLaunchKernelExC, 6.5, (const LaunchConfig*, const void*, void**),
           With<launch_configured>);
CALL(hipModuleLaunchKernel, 4.2, With<launch>);
TYPED_CALL(hipModuleLaunchCooperativeKernel, 5.5,
           (hipFunction_t, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
            Stream, void**),
           With<launch_cooperative>);
TYPED_CALL(hipDrvLaunchKernelEx, 6.5, (const DriverLaunchConfig*, hipFunction_t, void**, void**),
           With<launch_function_configured>);
TYPED_CALL(hipExtModuleLaunchKernel, 4.2,
           (hipFunction_t, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, size_t,
            Stream, void**, void**, hipEvent_t, hipEvent_t, unsigned),
           LaunchThreads);
TYPED_CALL(hipHccModuleLaunchKernel, 4.2,
           (hipFunction_t, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, size_t,
            Stream, void**, void**, hipEvent_t, hipEvent_t),
           With<launch_threads_in_order>);
MANGLED(hipExtModuleLaunchKernel, 4.2,
        "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_"
        "tS6_j");
MANGLED(hipHccModuleLaunchKernel, 4.2,
        "_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_"
        "tS6_");
TYPED_CALL(hipLaunchCooperativeKernelMultiDevice, 4.2, (hipLaunchParams*, int, unsigned),
           With<launch_on_devices_cooperatively, 0, 1>);
TYPED_CALL(hipExtLaunchMultiKernelMultiDevice, 4.2, (hipLaunchParams*, int, unsigned),
           With<launch_on_devices, 0, 1>);
TYPED_CALL(hipModuleLaunchCooperativeKernelMultiDevice, 5.5, (FunctionLaunch*, unsigned, unsigned),
           With<launch_functions_on_devices, 0, 1>);
CALL(hipConfigureCall, 4.2, With<configure_launch>);
CALL(hipLaunchByPtr, 4.2, With<launch_as_configured>);
CALL(hipGraphLaunch, 4.3, With<launch_graph>);
PER_THREAD(hipGraphLaunch, 5.3);
CALL(hipGraphInstantiate, 4.3, With<reserve_memory>);
CALL(hipGraphInstantiateWithFlags, 4.5, With<reserve_memory>);
TYPED_CALL(hipGraphInstantiateWithParams, 6.1, (hipGraphExec_t*, hipGraph_t, void*),
           With<reserve_memory>);
TYPED_CALL(hipGraphUpload, 5.3, (hipGraphExec_t, Stream), With<reserve_memory>);
CALL(hipGraphExecDestroy, 4.3, With<count_only>);

// Streams and events
CALL(hipStreamCreate, 4.2, With<add_blocking_stream>);
CALL(hipStreamCreateWithFlags, 4.2, With<add_stream>);
CALL(hipStreamCreateWithPriority, 4.2, With<add_stream, 0, 1>);
CALL(hipExtStreamCreateWithCUMask, 4.2, With<add_blocking_stream, 0>);
CALL(hipStreamDestroy, 4.2, With<remove_stream>);
CALL(hipStreamQuery, 4.2, With<query_stream>);
PER_THREAD(hipStreamQuery, 5.2);
CALL(hipStreamSynchronize, 4.2, With<wait_for_stream>);
PER_THREAD(hipStreamSynchronize, 5.2);
CALL(hipStreamWaitEvent, 4.2, With<order_after_event, 0, 1>);
PER_THREAD(hipStreamWaitEvent, 5.2);
CALL(hipStreamBeginCapture, 4.3, With<begin_capture, 0>);
PER_THREAD(hipStreamBeginCapture, 5.3);
TYPED_CALL(hipStreamBeginCaptureToGraph, 6.1,
           (Stream, hipGraph_t, const void*, const void*, size_t, int), With<begin_capture, 0>);
CALL(hipStreamEndCapture, 4.3, With<end_capture, 0>);
PER_THREAD(hipStreamEndCapture, 5.3);
CALL(hipEventCreate, 4.2, With<create_timing_event>);
CALL(hipEventCreateWithFlags, 4.2, With<create_event>);
CALL(hipEventDestroy, 4.2, With<destroy_event>);
CALL(hipEventRecord, 4.2, With<record_event>);
PER_THREAD(hipEventRecord, 5.2);
TYPED_CALL(hipEventRecordWithFlags, 6.4, (hipEvent_t, Stream, unsigned), With<record_event, 0, 1>);
CALL(hipEventQuery, 4.2, With<query_event>);
CALL(hipEventSynchronize, 4.2, With<wait_for_event>);
CALL(hipEventElapsedTime, 4.2, With<time_event, 2>);

// Other work in a stream
TYPED_CALL(hipLaunchHostFunc, 5.3, (Stream, void (*)(void*), void*), With<submit_opaque, 0>);
PER_THREAD(hipLaunchHostFunc, 5.3);
CALL(hipStreamAddCallback, 4.2, With<submit_opaque, 0>);
PER_THREAD(hipStreamAddCallback, 5.3);
CALL(hipStreamAttachMemAsync, 4.2, With<submit_opaque_for, 1, 0>);
CALL(hipStreamWaitValue32, 4.4, With<submit_opaque_for, 1, 0>);
CALL(hipStreamWaitValue64, 4.4, With<submit_opaque_for, 1, 0>);
CALL(hipStreamWriteValue32, 4.4, With<submit_opaque_for, 1, 0>);
CALL(hipStreamWriteValue64, 4.4, With<submit_opaque_for, 1, 0>);
TYPED_CALL(hipStreamBatchMemOp, 6.4, (Stream, unsigned, void*, unsigned), With<submit_opaque, 0>);
CALL(hipMemPrefetchAsync, 4.2, With<prefetch, 0, 1, 3>);
TYPED_CALL(hipMemPrefetchAsync_v2, 7.1, (const void*, size_t, hipMemLocation, unsigned, Stream),
           With<prefetch, 0, 1, 4>);
TYPED_CALL(hipMemPrefetchBatchAsync, 7.2,
           (void**, size_t*, size_t, void*, size_t*, size_t, Flags, Stream),
           With<prefetch_batch, 0, 1, 2, 7>);
TYPED_CALL(hipMemDiscardBatchAsync, 7.2, (void**, size_t*, size_t, Flags, Stream),
           With<submit_opaque, 4>);
TYPED_CALL(hipDrvMemDiscardBatchAsync, 7.2, (void**, size_t*, size_t, Flags, Stream),
           With<submit_opaque, 4>);
TYPED_CALL(hipMemDiscardAndPrefetchBatchAsync, 7.2,
           (void**, size_t*, size_t, void*, size_t*, size_t, Flags, Stream),
           With<prefetch_batch, 0, 1, 2, 7>);
TYPED_CALL(hipDrvMemDiscardAndPrefetchBatchAsync, 7.2,
           (void**, size_t*, size_t, void*, size_t*, size_t, Flags, Stream),
           With<prefetch_batch, 0, 1, 2, 7>);
CALL(hipMemMapArrayAsync, 5.1, With<submit_opaque, 2>);
CALL(hipSignalExternalSemaphoresAsync, 4.3, With<submit_opaque, 3>);
CALL(hipWaitExternalSemaphoresAsync, 4.3, With<submit_opaque, 3>);
CALL(hipGraphicsMapResources, 4.3, With<submit_opaque, 2>);
CALL(hipGraphicsUnmapResources, 4.3, With<submit_opaque, 2>);

}  // namespace gpuopt::hip

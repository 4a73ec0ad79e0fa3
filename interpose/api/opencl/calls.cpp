// The OpenCL calls that gpuopt sees. A row gives the function, the version node under which the ICD
// loader exports it, and its handler.

#include "interpose/api/opencl/deferred_write.hpp"
#include "interpose/api/opencl/event_calls.hpp"
#include "interpose/api/opencl/kernel_calls.hpp"
#include "interpose/api/opencl/memory_calls.hpp"
#include "interpose/api/opencl/object_calls.hpp"
#include "interpose/api/opencl/profiling.hpp"
#include "interpose/api/opencl/program_calls.hpp"
#include "interpose/api/opencl/svm_calls.hpp"
#include "interpose/api/opencl/transfer_calls.hpp"

#define CALL(function, version, ...)                                                            \
  GPUOPT_HOOK(row_##function, #function, #function, 2, "OPENCL_" version, "", Api, __VA_ARGS__, \
              decltype(&::function));                                                           \
  GPUOPT_EXPORT(row_##function, #function, 1, "OPENCL_" version)

namespace gpuopt::api::opencl {

template <typename Handler>
using CallsBack = KeepsWaits<protocol::Counter::kWriteCallbacks, Handler>;
template <typename Handler>
using SharesMemory = KeepsWaits<protocol::Counter::kWriteSharedMemory, Handler>;

// Platforms, devices and extensions
CALL(clGetPlatformIDs, "1.0", Plain);
CALL(clGetPlatformInfo, "1.0", Plain);
CALL(clGetDeviceIDs, "1.0", Plain);
CALL(clGetDeviceInfo, "1.0", Plain);
CALL(clCreateSubDevices, "1.2", Plain);
CALL(clRetainDevice, "1.2", Plain);
CALL(clReleaseDevice, "1.2", Plain);
CALL(clGetExtensionFunctionAddress, "1.0", Creates<extension_found>);
CALL(clGetExtensionFunctionAddressForPlatform, "1.2", Creates<platform_extension_found>);

// Contexts
CALL(clCreateContext, "1.0", Creates<context_created>);
CALL(clCreateContextFromType, "1.0", Creates<context_created>);
CALL(clRetainContext, "1.0", After<retained<Context, cl_context>>);
CALL(clReleaseContext, "1.0", Before<releasing_context>);
CALL(clGetContextInfo, "1.0", Custom<get_context_info>);
CALL(clSetContextDestructorCallback, "3.0", CallsBack<Before<watching_context_end>>);

// Queues
CALL(clCreateCommandQueue, "1.0", Custom<create_queue>);
CALL(clCreateCommandQueueWithProperties, "2.0", Custom<create_queue_with_properties>);
CALL(clRetainCommandQueue, "1.0", After<retained<Queue, cl_command_queue>>);
CALL(clReleaseCommandQueue, "1.0", Custom<release_queue>);
CALL(clGetCommandQueueInfo, "1.0", Custom<get_queue_info>);
CALL(clSetCommandQueueProperty, "1.0", PaysDebt<Custom<set_queue_property>>);
CALL(clFlush, "1.0", Plain);
CALL(clFinish, "1.0", Custom<finish>);

// Events and ordering
CALL(clCreateUserEvent, "1.1", Creates<user_event_created>);
CALL(clSetUserEventStatus, "1.1", Custom<set_user_event_status>);
CALL(clSetEventCallback, "1.1", CallsBack<Before<setting_event_callback>>);
CALL(clRetainEvent, "1.0", Plain);
CALL(clReleaseEvent, "1.0", Plain);
CALL(clGetEventInfo, "1.0", PaysDebt<Custom<get_event_info>>);
CALL(clGetEventProfilingInfo, "1.0", PaysDebt<Custom<get_profiling_info>>);
CALL(clWaitForEvents, "1.0", After<waited_for_events>);
CALL(clEnqueueMarker, "1.0", Orders);
CALL(clEnqueueMarkerWithWaitList, "1.2", Orders);
CALL(clEnqueueBarrier, "1.0", Orders);
CALL(clEnqueueBarrierWithWaitList, "1.2", Orders);
CALL(clEnqueueWaitForEvents, "1.0", Orders);

// Memory objects
CALL(clCreateBuffer, "1.0", Custom<create_buffer>);
CALL(clCreateBufferWithProperties, "3.0", Custom<create_buffer_with_properties>);
CALL(clCreateSubBuffer, "1.1", Custom<create_sub_buffer>);
CALL(clCreateImage, "1.2", CreatesImage);
CALL(clCreateImageWithProperties, "3.0", CreatesImage);
CALL(clCreateImage2D, "1.0", CreatesImage);
CALL(clCreateImage3D, "1.0", CreatesImage);
CALL(clCreatePipe, "2.0", Creates<pipe_created>);
CALL(clRetainMemObject, "1.0", Custom<retain_memory>);
CALL(clReleaseMemObject, "1.0", Custom<release_memory>);
CALL(clGetMemObjectInfo, "1.0", Custom<get_memory_info>);
CALL(clGetImageInfo, "1.0", Before<naming_memory>);
CALL(clGetPipeInfo, "2.0", Before<naming_memory>);
CALL(clSetMemObjectDestructorCallback, "1.1", CallsBack<Before<watching_memory_end>>);

// Copies, fills and maps
CALL(clEnqueueReadBuffer, "1.0", Transfers<buffer_read, mirror_buffer>);
CALL(clEnqueueWriteBuffer, "1.0", Custom<write_buffer>);
CALL(clEnqueueCopyBuffer, "1.0", Enqueues<buffer_copied>);
CALL(clEnqueueFillBuffer, "1.2", Enqueues<buffer_filled>);
CALL(clEnqueueReadBufferRect, "1.1", Transfers<rectangle_read, mirror_rectangle>);
CALL(clEnqueueWriteBufferRect, "1.1", Transfers<rectangle_written>);
CALL(clEnqueueCopyBufferRect, "1.1", Enqueues<region_copied>);
CALL(clEnqueueReadImage, "1.0", Transfers<image_read, mirror_image>);
CALL(clEnqueueWriteImage, "1.0", Transfers<image_written>);
CALL(clEnqueueCopyImage, "1.0", Enqueues<region_copied>);
CALL(clEnqueueCopyImageToBuffer, "1.0", Enqueues<image_copied_to_buffer>);
CALL(clEnqueueCopyBufferToImage, "1.0", Enqueues<buffer_copied_to_image>);
CALL(clEnqueueFillImage, "1.2", Enqueues<image_filled>);
CALL(clEnqueueMapBuffer, "1.0", Transfers<buffer_mapped, mirror_buffer_map>);
CALL(clEnqueueMapImage, "1.0", Transfers<image_mapped, mirror_image_map>);
CALL(clEnqueueUnmapMemObject, "1.0", Enqueues<unmapped>);
CALL(clEnqueueMigrateMemObjects, "1.2", Enqueues<migrated>);

// Shared virtual memory
CALL(clSVMAlloc, "2.0", SharesMemory<Custom<svm_allocate>>);
CALL(clSVMFree, "2.0", Custom<svm_free>);
CALL(clEnqueueSVMFree, "2.0", SharesMemory<Custom<enqueue_svm_free>>);
CALL(clEnqueueSVMMemcpy, "2.0", SharesMemory<Enqueues<svm_copied>>);
CALL(clEnqueueSVMMemFill, "2.0", SharesMemory<Enqueues<svm_filled>>);
CALL(clEnqueueSVMMap, "2.0", SharesMemory<Enqueues<svm_mapped>>);
CALL(clEnqueueSVMUnmap, "2.0", SharesMemory<Enqueues<svm_unmapped>>);
CALL(clEnqueueSVMMigrateMem, "2.1", SharesMemory<Enqueues<svm_migrated>>);

// Programs
CALL(clCreateProgramWithSource, "1.0", Creates<source_given>);
CALL(clCreateProgramWithBinary, "1.0", Creates<compiled_code_given>);
CALL(clCreateProgramWithIL, "2.1", Creates<compiled_code_given>);
CALL(clBuildProgram, "1.0", Before<building>);
CALL(clCompileProgram, "1.2", Before<building>);
CALL(clLinkProgram, "1.2", Plain);
CALL(clReleaseProgram, "1.0", Plain);

// Kernels and launches
CALL(clCreateKernel, "1.0", Creates<kernel_created>);
CALL(clCreateKernelsInProgram, "1.0", Custom<create_kernels>);
CALL(clCloneKernel, "2.1", Creates<kernel_cloned>);
CALL(clRetainKernel, "1.0", After<retained<Kernel, cl_kernel>>);
CALL(clReleaseKernel, "1.0", Before<releasing_kernel>);
CALL(clSetKernelArg, "1.0", Custom<set_argument>);
CALL(clSetKernelArgSVMPointer, "2.0", SharesMemory<After<svm_argument_set>>);
CALL(clEnqueueNDRangeKernel, "1.0", Enqueues<range_launched>);
CALL(clEnqueueTask, "1.0", Enqueues<task_launched>);
CALL(clEnqueueNativeKernel, "1.0", CallsBack<Enqueues<native_kernel_launched>>);

}  // namespace gpuopt::api::opencl

#include "interpose/api/opencl/kernel_calls.hpp"

#include <algorithm>
#include <cstring>

#include "interpose/api/opencl/object_calls.hpp"
#include "interpose/api/opencl/pool.hpp"
#include "interpose/optimize/upkeep.hpp"
#include "interpose/record/contents.hpp"
#include "interpose/record/timeline.hpp"

namespace gpuopt::api::opencl {
namespace {

std::uint32_t saturate(size_t value) {
  return std::min<size_t>(value, UINT32_MAX);
}

void add_kernel(cl_kernel handle, std::string_view name) {
  auto kernel = std::make_shared<Kernel>();
  if (!name.empty()) kernel->name = &record::KernelName::intern(name);
  table<Kernel>().insert(handle, std::move(kernel));
}

void store_argument(Kernel& kernel, cl_uint index, Kernel::Argument argument) {
  const std::lock_guard lock(kernel.mutex);
  if (index >= kernel.arguments.size()) {
    if (argument.memory == nullptr && argument.local_bytes == 0) return;
    kernel.arguments.resize(index + 1);
  }
  std::swap(kernel.arguments[index], argument);
}

}  // namespace

void kernel_created(record::Call& /*call*/, cl_kernel handle, cl_program /*program*/,
                    const char* name) {
  add_kernel(handle, name);
}

void kernel_cloned(record::Call& /*call*/, cl_kernel handle, cl_kernel source) {
  const std::shared_ptr<Kernel> original = table<Kernel>().find(source);
  if (!original) return;
  auto clone = std::make_shared<Kernel>();
  clone->name = original->name;
  {
    const std::lock_guard lock(original->mutex);
    clone->arguments = original->arguments;
  }
  table<Kernel>().insert(handle, std::move(clone));
}

cl_int create_kernels(record::Call& call, decltype(&clCreateKernelsInProgram) real,
                      cl_program program, cl_uint capacity, cl_kernel* kernels, cl_uint* count) {
  cl_uint own_count = 0;
  if (count == nullptr && kernels != nullptr) count = &own_count;
  const cl_int status = call.forward(real, program, capacity, kernels, count);
  if (status != CL_SUCCESS || kernels == nullptr || optimize::is_exiting()) return status;
  const Runtime& runtime = Runtime::of(call);
  for (cl_kernel handle : std::span(kernels, std::min(*count, capacity))) {
    add_kernel(handle, query_text(runtime.kernel_info, handle, CL_KERNEL_FUNCTION_NAME));
  }
  return status;
}

void releasing_kernel(record::Call& /*call*/, cl_kernel handle) {
  count_release<Kernel>(handle);
}

// An argument's type is not known here. A number that equals a handle only makes the pool careful.
cl_int set_argument(record::Call& call, decltype(&clSetKernelArg) real, cl_kernel handle,
                    cl_uint index, size_t bytes, const void* value) {
  Kernel::Argument argument;
  if (bytes != sizeof(cl_mem)) {
    if (value == nullptr) argument.local_bytes = saturate(bytes);
  } else if (value != nullptr) {
    cl_mem memory = nullptr;
    std::memcpy(&memory, value, sizeof(cl_mem));
    BufferPointer buffer = find_live_buffer(call.thread(), memory);
    if (buffer) argument.memory = buffer->owner;
    if (buffer && buffer->watched) argument.buffer = std::move(buffer);
  }
  const cl_int status = call.forward(real, handle, index, bytes, value);
  if (status != CL_SUCCESS) return status;
  if (const std::shared_ptr<Kernel> kernel = table<Kernel>().find(handle)) {
    store_argument(*kernel, index, std::move(argument));
  } else if (argument.buffer) {
    bar_from_pool(*argument.buffer, protocol::Counter::kPoolUntracked);
    finish_preparations(*argument.buffer->context);
  }
  return status;
}

void svm_argument_set(record::Call& /*call*/, cl_kernel handle, cl_uint index,
                      const void* address) {
  if (const auto kernel = table<Kernel>().find(handle)) {
    store_argument(*kernel, index, {.buffer = nullptr, .memory = address});
  }
}

[[gnu::flatten]] void range_launched(Command& command, cl_kernel /*kernel*/, cl_uint dimensions,
                                     const size_t* /*offset*/, const size_t* global,
                                     const size_t* local) {
  record::LaunchShape shape;
  for (cl_uint axis = 0; axis < shape.grid.size(); ++axis) {
    const bool is_given = axis < dimensions;
    const size_t items = !is_given ? 1 : global != nullptr ? global[axis] : 0;
    const size_t group = local == nullptr ? 0 : is_given ? local[axis] : 1;
    shape.block[axis] = saturate(group);
    shape.grid[axis] = saturate(group == 0 ? items : (items + group - 1) / group);
  }
  command.launched(shape);
}

void native_kernel_launched(Command& command) {
  record::note_late_writes_anywhere();
  command.mark(record::MarkKind::kOpaque, nullptr);
  task_launched(command);
}

void task_launched(Command& command) {
  command.launched({.grid = {1, 1, 1}, .block = {1, 1, 1}});
}

}  // namespace gpuopt::api::opencl

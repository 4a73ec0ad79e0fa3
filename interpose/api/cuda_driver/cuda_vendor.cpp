#include "interpose/api/cuda_driver/cuda_vendor.hpp"

#include <algorithm>
#include <cstring>

#include "interpose/api/cuda_driver/cuda_device.hpp"

namespace gpuopt::cuda {

static_assert(gpu::kInvalidValue == CUDA_ERROR_INVALID_VALUE &&
              gpu::kOutOfMemory == CUDA_ERROR_OUT_OF_MEMORY &&
              gpu::kNotReady == CUDA_ERROR_NOT_READY &&
              gpu::kCaptureWrongThread == CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
static_assert(gpu::kStreamIsNonBlocking == CU_STREAM_NON_BLOCKING &&
              gpu::kEventKeepsNoTime == CU_EVENT_DISABLE_TIMING &&
              gpu::kEventIsShared == CU_EVENT_INTERPROCESS);

// Handles are reused and ids are not, so the id is preferred where the driver has one.
std::uint64_t CudaVendor::current_context_id() {
  if (driver_.context_id != nullptr) {
    unsigned long long id = 0;
    if (driver_.context_id(nullptr, &id) != CUDA_SUCCESS) return gpu::kNoContext;
    return id;
  }
  CUcontext handle = nullptr;
  if (driver_.current_context(&handle) != CUDA_SUCCESS || handle == nullptr) return gpu::kNoContext;
  return gpu::Word(handle);
}

std::optional<gpu::Vendor::NewContext> CudaVendor::open_current_context(
    const optimize::Gate& gate) {
  CUcontext handle = nullptr;
  CUdevice ordinal = 0;
  if (driver_.current_context(&handle) != CUDA_SUCCESS ||
      driver_.current_device(&ordinal) != CUDA_SUCCESS) {
    return std::nullopt;
  }
  return NewContext{gpu::Word(handle), ordinal, new CudaDevice(driver_, gate, handle)};
}

std::optional<int> CudaVendor::current_ordinal() {
  CUdevice ordinal = 0;
  if (driver_.current_device(&ordinal) != CUDA_SUCCESS) return std::nullopt;
  return ordinal;
}

protocol::DeviceInfo CudaVendor::describe_device(int ordinal) {
  const auto has = [&](CUdevice_attribute attribute) {
    int value = 0;
    return driver_.device_attribute(&value, attribute, ordinal) == CUDA_SUCCESS && value != 0;
  };
  protocol::DeviceInfo info{
      .api = "cuda", .name = {}, .uuid = {}, .total_bytes = 0, .shares_host_memory = false};
  driver_.device_name(info.name, sizeof info.name - 1, ordinal);
  CUuuid uuid{};
  driver_.device_uuid(&uuid, ordinal);
  std::memcpy(info.uuid, uuid.bytes, sizeof info.uuid);
  driver_.device_bytes(&info.total_bytes, ordinal);
  info.shares_host_memory = has(CU_DEVICE_ATTRIBUTE_INTEGRATED) ||
                            has(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES);
  return info;
}

protocol::DeviceFactsRecord CudaVendor::device_facts(int ordinal) {
  const auto ask = [&](CUdevice_attribute attribute) -> std::uint32_t {
    int value = 0;
    return driver_.device_attribute(&value, attribute, ordinal) == CUDA_SUCCESS ? std::max(value, 0)
                                                                                : 0;
  };
  return {.shares_host_memory =
              ask(CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0 ||
              ask(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES) != 0,
          .has_pci_address = 1,
          .vendor = protocol::kNvidia,
          .pci_domain = ask(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
          .pci_bus = ask(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
          .pci_device = ask(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID),
          .major = ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
          .minor = ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          .multiprocessors = ask(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .warp_threads = ask(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
          .threads_per_block = ask(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
          .threads_per_multiprocessor = ask(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
          .blocks_per_multiprocessor = ask(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
          .registers_per_block = ask(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK),
          .registers_per_multiprocessor = ask(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
          .shared_bytes_per_block =
              std::max(ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
                       ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)),
          .shared_bytes_per_multiprocessor =
              ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
          .shared_bytes_reserved = ask(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK),
          .memory_khz = ask(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE),
          .memory_bus_bits = ask(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH),
          .cache_bytes = ask(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
          .constant_bytes = ask(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY)};
}

// The kernel has just been launched, so asking loads nothing.
protocol::KernelFactsRecord CudaVendor::kernel_facts(gpu::Address handle, const gpu::Kernel& kernel,
                                                     int ordinal) {
  if (kernel.is_library_kernel ? driver_.kernel_attribute == nullptr
                               : driver_.function_attribute == nullptr) {
    return {};
  }
  bool has_answered = true;
  const auto ask = [&](CUfunction_attribute attribute) -> std::uint32_t {
    int value = 0;
    const CUresult status =
        kernel.is_library_kernel
            ? driver_.kernel_attribute(&value, attribute, reinterpret_cast<CUkernel>(handle),
                                       ordinal)
            : driver_.function_attribute(&value, attribute, reinterpret_cast<CUfunction>(handle));
    has_answered &= status == CUDA_SUCCESS;
    return std::max(value, 0);
  };
  const protocol::KernelFactsRecord record{
      .has_attributes = 1,
      .ptx_version = static_cast<std::uint16_t>(ask(CU_FUNC_ATTRIBUTE_PTX_VERSION)),
      .registers = ask(CU_FUNC_ATTRIBUTE_NUM_REGS),
      .local_bytes = ask(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
      .static_shared_bytes = ask(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
      .most_threads = ask(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)};
  return has_answered ? record : protocol::KernelFactsRecord{};
}

gpu::Place CudaVendor::place_of(gpu::Address address) {
  const std::optional<PointerFacts> facts = pointer_facts(driver_, address);
  if (!facts) return gpu::Place::kUnknown;
  if (facts->memory_type == 0) return gpu::Place::kPageable;
  if (facts->is_managed != 0) return gpu::Place::kManaged;
  return facts->memory_type == CU_MEMORYTYPE_HOST ? gpu::Place::kPinned : gpu::Place::kDevice;
}

// For a handle that came by a route that we do not see. It is a CUfunction or a CUkernel.
gpu::Kernel CudaVendor::identify_kernel(gpu::Address handle) {
  if (driver_.function_name == nullptr || driver_.kernel_name == nullptr) return {};
  const char* name = nullptr;
  const bool is_function =
      driver_.function_name(&name, reinterpret_cast<CUfunction>(handle)) == CUDA_SUCCESS;
  if (!is_function &&
      driver_.kernel_name(&name, reinterpret_cast<CUkernel>(handle)) != CUDA_SUCCESS)
    return {};
  if (name == nullptr) return {};
  return {.name = &record::KernelName::intern(name), .is_library_kernel = !is_function};
}

std::optional<std::vector<std::uint32_t>> CudaVendor::parameter_bytes(gpu::Address handle,
                                                                      const gpu::Kernel& kernel) {
  // Without a name the handle's kind is unknown, and an error could pass for an empty list.
  if (kernel.name == nullptr || driver_.function_parameter == nullptr ||
      driver_.kernel_parameter == nullptr) {
    return std::nullopt;
  }
  // Without a count, the end is found by a call that fails, which the driver writes to its log.
  std::size_t count = SIZE_MAX;
  if (driver_.function_parameters != nullptr && driver_.kernel_parameters != nullptr) {
    const CUresult status =
        kernel.is_library_kernel
            ? driver_.kernel_parameters(reinterpret_cast<CUkernel>(handle), &count)
            : driver_.function_parameters(reinterpret_cast<CUfunction>(handle), &count);
    if (status != CUDA_SUCCESS) return std::nullopt;
  } else if (std::getenv("CUDA_LOG_FILE") != nullptr) {
    return std::nullopt;
  }
  std::vector<std::uint32_t> sizes;
  while (sizes.size() < count) {
    std::size_t offset = 0;
    std::size_t bytes = 0;
    const CUresult status = kernel.is_library_kernel
                                ? driver_.kernel_parameter(reinterpret_cast<CUkernel>(handle),
                                                           sizes.size(), &offset, &bytes)
                                : driver_.function_parameter(reinterpret_cast<CUfunction>(handle),
                                                             sizes.size(), &offset, &bytes);
    if (status == CUDA_ERROR_INVALID_VALUE) return sizes;  // past the last one
    if (status != CUDA_SUCCESS) return std::nullopt;
    sizes.push_back(static_cast<std::uint32_t>(bytes));
  }
  return sizes;
}

bool CudaVendor::primary_context_has_ended(CUdevice device) const {
  unsigned flags = 0;
  int is_active = 0;
  return driver_.primary_state(device, &flags, &is_active) == CUDA_SUCCESS && is_active == 0;
}

}  // namespace gpuopt::cuda

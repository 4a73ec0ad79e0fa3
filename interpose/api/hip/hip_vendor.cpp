#include "interpose/api/hip/hip_vendor.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "interpose/api/hip/last_error.hpp"
#include "interpose/loader/lookup.hpp"
#include "interpose/optimize/upkeep.hpp"

namespace gpuopt::hip {
namespace {

// As of this thread's last question.
constinit thread_local int last_ordinal = 0;

}  // namespace

static_assert(gpu::kInvalidValue == hipErrorInvalidValue &&
              gpu::kOutOfMemory == hipErrorOutOfMemory && gpu::kNotReady == hipErrorNotReady &&
              gpu::kCaptureWrongThread == hipErrorStreamCaptureWrongThread);
static_assert(gpu::kStreamIsNonBlocking == hipStreamNonBlocking &&
              gpu::kEventKeepsNoTime == hipEventDisableTiming &&
              gpu::kEventIsShared == hipEventInterprocess);

const char* HipVendor::load(const void* sibling) {
  function_attribute_ = reinterpret_cast<decltype(function_attribute_)>(
      find_runtime_export(sibling, "hipFuncGetAttribute"));
  host_function_attributes_ = reinterpret_cast<decltype(host_function_attributes_)>(
      find_runtime_export(sibling, "hipFuncGetAttributes"));
  return runtime_.load(sibling);
}

// A call that succeeds needs no care for the last error: the program's call follows it, or has
// succeeded too.
std::optional<int> HipVendor::current_ordinal() {
  int ordinal = 0;
  if (runtime_.current_device(&ordinal) != hipSuccess || ordinal < 0 || ordinal >= kMaxDevices) {
    return std::nullopt;
  }
  return last_ordinal = ordinal;
}

std::uint64_t HipVendor::current_context_id() {
  const std::optional<int> ordinal = current_ordinal();
  if (!ordinal) return gpu::kNoContext;
  return *ordinal + 1;
}

HipDevice* HipVendor::device(int ordinal, const optimize::Gate& gate) {
  HipDevice* known = devices_[ordinal].load(std::memory_order_acquire);
  if (known != nullptr) return known;
  auto* fresh = new HipDevice(runtime_, gate, ordinal, has_acted_);
  if (devices_[ordinal].compare_exchange_strong(known, fresh)) return fresh;
  delete fresh;
  return known;
}

HipDevice* HipVendor::current_device(const optimize::Gate& gate) {
  const std::optional<int> ordinal = current_ordinal();
  return ordinal ? device(*ordinal, gate) : nullptr;
}

HipDevice* HipVendor::owner_of(hipStream_t stream) {
  for (const std::atomic<HipDevice*>& slot : devices_) {
    HipDevice* known = slot.load(std::memory_order_acquire);
    if (known != nullptr && known->all_work.has_stream(stream)) return known;
  }
  return nullptr;
}

// The old one is never deleted: its Context still refers to it.
void HipVendor::note_reset(int ordinal) {
  devices_[ordinal].store(nullptr);
}

std::optional<gpu::Vendor::NewContext> HipVendor::open_current_context(const optimize::Gate& gate) {
  const std::optional<int> ordinal = current_ordinal();
  if (!ordinal) return std::nullopt;
  return NewContext{static_cast<gpu::Address>(*ordinal) + 1, *ordinal, device(*ordinal, gate)};
}

// The hook has just asked for its context.
void HipVendor::note_default_stream(gpu::Address handle, const optimize::Gate& gate) {
  if (optimize::is_exiting()) return;
  AllWork& work = device(last_ordinal, gate)->all_work;
  handle == gpu::kLegacyStream ? work.note_null_stream() : work.note_per_thread_stream();
}

// hipDeviceProp_t differs from one release to the next, and the attributes' numbers do not.
protocol::DeviceInfo HipVendor::describe_device(int ordinal) {
  const OwnErrors own(runtime_);
  const auto has = [&](hipDeviceAttribute_t attribute) {
    int value = 0;
    return runtime_.device_attribute(&value, attribute, ordinal) == hipSuccess && value != 0;
  };
  protocol::DeviceInfo info{
      .api = "hip", .name = {}, .uuid = {}, .total_bytes = 0, .shares_host_memory = false};
  std::ignore = runtime_.device_name(info.name, sizeof info.name - 1, ordinal);
  char uuid[sizeof info.uuid] = {};
  if (runtime_.device_uuid != nullptr) std::ignore = runtime_.device_uuid(uuid, ordinal);
  std::memcpy(info.uuid, uuid, sizeof uuid);
  std::ignore = runtime_.device_bytes(&info.total_bytes, ordinal);
  info.shares_host_memory = has(hipDeviceAttributeIntegrated) ||
                            has(hipDeviceAttributePageableMemoryAccessUsesHostPageTables);
  return info;
}

protocol::DeviceFactsRecord HipVendor::device_facts(int ordinal) {
  const OwnErrors own(runtime_);
  const auto ask = [&](hipDeviceAttribute_t attribute) -> std::uint32_t {
    int value = 0;
    return runtime_.device_attribute(&value, attribute, ordinal) == hipSuccess ? std::max(value, 0)
                                                                               : 0;
  };
  return {.shares_host_memory = ask(hipDeviceAttributeIntegrated) != 0,
          .has_pci_address = 1,
          .vendor = protocol::kAmd,
          .pci_domain = ask(hipDeviceAttributePciDomainID),
          .pci_bus = ask(hipDeviceAttributePciBusId),
          .pci_device = ask(hipDeviceAttributePciDeviceId),
          .major = ask(hipDeviceAttributeComputeCapabilityMajor),
          .minor = ask(hipDeviceAttributeComputeCapabilityMinor),
          .multiprocessors = ask(hipDeviceAttributeMultiprocessorCount),
          .warp_threads = ask(hipDeviceAttributeWarpSize),
          .threads_per_block = ask(hipDeviceAttributeMaxThreadsPerBlock),
          .threads_per_multiprocessor = ask(hipDeviceAttributeMaxThreadsPerMultiProcessor),
          .shared_bytes_per_block = ask(hipDeviceAttributeMaxSharedMemoryPerBlock),
          .memory_khz = ask(hipDeviceAttributeMemoryClockRate),
          .memory_bus_bits = ask(hipDeviceAttributeMemoryBusWidth),
          .cache_bytes = ask(hipDeviceAttributeL2CacheSize)};
}

// Only a module's function is sure to be a hipFunction_t, which the runtime follows unchecked. It
// looks any other handle up among the host functions, and refuses one that it does not find.
protocol::KernelFactsRecord HipVendor::kernel_facts(gpu::Address handle, const gpu::Kernel& kernel,
                                                    int /*ordinal*/) {
  if (kernel.is_library_kernel || function_attribute_ == nullptr ||
      host_function_attributes_ == nullptr) {
    return {};
  }
  const OwnErrors own(runtime_);
  hipFuncAttributes answers[2] = {};  // the second is room for a later release's fields
  hipFuncAttributes& known = answers[0];
  bool has_answered = true;
  if (kernel.owner == 0) {
    has_answered =
        host_function_attributes_(answers, reinterpret_cast<void*>(handle)) == hipSuccess;
  } else {
    const auto ask = [&](hipFunction_attribute attribute) {
      int value = 0;
      has_answered &= function_attribute_(&value, attribute,
                                          reinterpret_cast<hipFunction_t>(handle)) == hipSuccess;
      return std::max(value, 0);
    };
    known.numRegs = ask(HIP_FUNC_ATTRIBUTE_NUM_REGS);
    known.localSizeBytes = ask(HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
    known.sharedSizeBytes = ask(HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    known.maxThreadsPerBlock = ask(HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  }
  if (!has_answered) return {};
  return {.has_attributes = 1,
          .registers = static_cast<std::uint32_t>(known.numRegs),
          .local_bytes = static_cast<std::uint32_t>(known.localSizeBytes),
          .static_shared_bytes = static_cast<std::uint32_t>(known.sharedSizeBytes),
          .most_threads = static_cast<std::uint32_t>(known.maxThreadsPerBlock)};
}

gpu::Place HipVendor::place_of(gpu::Address address) {
  return hip::place_of(runtime_, address);
}

// A hipFunction_t is named when the program gets it, so this handle is a kernel's host function.
gpu::Kernel HipVendor::identify_kernel(gpu::Address handle) {
  if (runtime_.kernel_name == nullptr) return {};
  const OwnErrors own(runtime_);
  const char* name = runtime_.kernel_name(reinterpret_cast<const void*>(handle), nullptr);
  return {.name = name != nullptr ? &record::KernelName::intern(name) : nullptr};
}

// HIP has no call that tells them for a host function or a hipFunction_t.
std::optional<std::vector<std::uint32_t>> HipVendor::parameter_bytes(gpu::Address,
                                                                     const gpu::Kernel&) {
  return std::nullopt;
}

// Another interposer lies outside the runtime too, but has no reason to define both of these.
bool HipVendor::is_in_another_runtime(const void* function) {
  if (runtime_.range.contains(function)) [[likely]]
    return false;
  if (const std::optional<bool> known = is_other_runtimes_.find(gpu::Word(function))) return *known;
  const bool is_runtime = loader::find_beside(function, "__hipRegisterFatBinary") != nullptr &&
                          loader::find_beside(function, "hipGetErrorName") != nullptr;
  is_other_runtimes_.set(gpu::Word(function), is_runtime);
  return is_runtime;
}

}  // namespace gpuopt::hip

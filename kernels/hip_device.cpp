#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "analysis/hardware/pci.hpp"
#include "analysis/timeline/devices.hpp"
#include "kernels/symbols.hpp"

#define HIP(name) GPUOPT_FUNCTION(hip(), name)
#define CHECKED(name, ...) check(HIP(name)(__VA_ARGS__), #name)
#define COMPILER(name) GPUOPT_FUNCTION(compiler(), name)

namespace gpuopt::kernels {
namespace {

// The header overloads these two.
using Malloc = hipError_t (*)(void**, std::size_t);
using HostMalloc = hipError_t (*)(void**, std::size_t, unsigned);

void* hip() {
  static void* const library = load_library(
      {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "/opt/rocm/lib/libamdhip64.so"});
  return library;
}

// Early releases have it in the runtime's own library.
void* compiler() {
  if (dlsym(hip(), "hiprtcCreateProgram") != nullptr) return hip();
  return load_library(
      {"libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so.5", "/opt/rocm/lib/libhiprtc.so"});
}

void check(hipError_t status, const char* call) {
  if (status != hipSuccess)
    throw std::runtime_error(std::string(call) + " gave " + HIP(hipGetErrorName)(status));
}

// For the current device.
std::string compile() {
  hiprtcProgram program = nullptr;
  std::size_t bytes = 0;
  std::string code;
  hiprtcResult status =
      COMPILER(hiprtcCreateProgram)(&program, kKernelText, "calibration.hip", 0, nullptr, nullptr);
  const char* options[] = {"-O3"};
  if (status == HIPRTC_SUCCESS) status = COMPILER(hiprtcCompileProgram)(program, 1, options);
  if (status == HIPRTC_SUCCESS) status = COMPILER(hiprtcGetCodeSize)(program, &bytes);
  code.resize(bytes);
  if (status == HIPRTC_SUCCESS) status = COMPILER(hiprtcGetCode)(program, code.data());
  if (program != nullptr) COMPILER(hiprtcDestroyProgram)(&program);
  if (status == HIPRTC_SUCCESS) return code;
  throw std::runtime_error("hiprtc gave error " + std::to_string(status));
}

// hipDeviceProp_t differs from one release to the next, and the attributes' numbers do not.
Description describe(int device) {
  const auto ask = [&](hipDeviceAttribute_t attribute) -> std::uint32_t {
    int value = 0;
    return HIP(hipDeviceGetAttribute)(&value, attribute, device) == hipSuccess ? std::max(value, 0)
                                                                               : 0;
  };
  char name[256] = {};
  hipUUID uuid{};
  std::size_t bytes = 0;
  CHECKED(hipDeviceGetName, name, sizeof name - 1, device);
  CHECKED(hipDeviceTotalMem, &bytes, device);
  if (dlsym(hip(), "hipDeviceGetUuid") != nullptr)
    std::ignore = HIP(hipDeviceGetUuid)(&uuid, device);
  const protocol::DeviceFactsRecord facts{
      .shares_host_memory = ask(hipDeviceAttributeIntegrated) != 0,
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
  return {{"hip", name, timeline::uuid_text(std::bit_cast<std::array<std::uint8_t, 16>>(uuid)),
           hardware::pci_address(facts.pci_domain, facts.pci_bus, facts.pci_device)},
          facts,
          bytes,
          bytes,
          ask(hipDeviceAttributeClockRate)};
}

void* pointer(Buffer buffer) {
  return reinterpret_cast<void*>(buffer);
}

class HipDevice final : public Device {
 public:
  explicit HipDevice(int device) : device_(device) { description = describe(device); }

  void select() override { CHECKED(hipSetDevice, device_); }

  void load_kernels() override {
    code_ = compile();
    hipModule_t module = nullptr;
    CHECKED(hipModuleLoadData, &module, code_.data());
    for (std::size_t index = 0; index < kernels_.size(); ++index)
      CHECKED(hipModuleGetFunction, &kernels_[index], module, kKernelNames[index]);
  }

  Buffer allocate(std::size_t bytes) override {
    void* address = nullptr;
    check(GPUOPT_FUNCTION_AS(Malloc, hip(), hipMalloc)(&address, bytes), "hipMalloc");
    return reinterpret_cast<Buffer>(address);
  }
  void* allocate_pinned(std::size_t bytes) override {
    void* host = nullptr;
    check(GPUOPT_FUNCTION_AS(HostMalloc, hip(), hipHostMalloc)(&host, bytes, 0), "hipHostMalloc");
    return host;
  }
  void release(Buffer buffer) noexcept override { std::ignore = free_(pointer(buffer)); }
  void release_pinned(void* host) noexcept override { std::ignore = free_host_(host); }

  void upload(Buffer target, const void* host, std::size_t bytes) override {
    CHECKED(hipMemcpy, pointer(target), host, bytes, hipMemcpyHostToDevice);
    finish();
  }
  void download(void* host, Buffer source, std::size_t bytes) override {
    CHECKED(hipMemcpy, host, pointer(source), bytes, hipMemcpyDeviceToHost);
  }

  void copy_to(Device& peer, Buffer target, Buffer source, std::size_t bytes) override {
    const int other = static_cast<HipDevice&>(peer).device_;
    if (std::exchange(last_peer_, other) != other)
      std::ignore = HIP(hipDeviceEnablePeerAccess)(other, 0);
    CHECKED(hipMemcpyPeerAsync, pointer(target), other, pointer(source), device_, bytes, nullptr);
    finish();
  }

  // As one packed buffer, which every release takes.
  void launch(const Launch& launch) override {
    struct {
      Buffer out, in;
      std::uint32_t count, parameter;
    } arguments{launch.out, launch.in, launch.count, launch.parameter};
    std::size_t bytes = sizeof arguments;
    void* packed[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &arguments, HIP_LAUNCH_PARAM_BUFFER_SIZE,
                      &bytes, HIP_LAUNCH_PARAM_END};
    CHECKED(hipModuleLaunchKernel, kernels_[static_cast<std::size_t>(launch.kernel)], launch.groups,
            1, 1, launch.group_threads, 1, 1, 0, nullptr, nullptr, packed);
  }
  void finish() override { CHECKED(hipStreamSynchronize, nullptr); }

 private:
  decltype(&hipFree) free_ = HIP(hipFree);
  decltype(&hipHostFree) free_host_ = HIP(hipHostFree);
  int device_;
  int last_peer_ = -1;
  std::string code_;
  std::array<hipFunction_t, kKernelNames.size()> kernels_{};
};

}  // namespace

void find_hip(Runtime& runtime) {
  hip();
  runtime.is_installed = true;
  int version = 0;
  if (HIP(hipRuntimeGetVersion)(&version) == hipSuccess) {
    runtime.version =
        std::to_string(version / 10'000'000) + '.' + std::to_string(version / 100'000 % 100);
  }
  int count = 0;
  CHECKED(hipGetDeviceCount, &count);
  for (int index = 0; index < count; ++index)
    runtime.devices.push_back(std::make_unique<HipDevice>(index));
}

}  // namespace gpuopt::kernels

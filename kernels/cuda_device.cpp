#include <cuda.h>

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>

#include "analysis/hardware/pci.hpp"
#include "analysis/timeline/devices.hpp"
#include "kernels/symbols.hpp"

#define DRIVER(name) GPUOPT_FUNCTION(driver(), name)
#define CHECKED(name, ...) check(DRIVER(name)(__VA_ARGS__), #name)

#ifdef GPUOPT_HAVE_FATBIN
extern "C" const unsigned char gpuopt_calibration_fatbin[];
#endif

namespace gpuopt::kernels {
namespace {

void* driver() {
  static void* const library = load_library({"libcuda.so.1"});
  return library;
}

void check(CUresult status, const char* call) {
  if (status == CUDA_SUCCESS) return;
  const char* name = nullptr;
  DRIVER(cuGetErrorName)(status, &name);
  throw std::runtime_error(std::string(call) + " gave " +
                           (name != nullptr ? name : std::to_string(status)));
}

Description describe(CUdevice device) {
  const auto ask = [&](CUdevice_attribute attribute) -> std::uint32_t {
    int value = 0;
    return DRIVER(cuDeviceGetAttribute)(&value, attribute, device) == CUDA_SUCCESS
               ? std::max(value, 0)
               : 0;
  };
  char name[256] = {};
  CUuuid uuid{};
  std::size_t bytes = 0;
  CHECKED(cuDeviceGetName, name, sizeof name - 1, device);
  CHECKED(cuDeviceGetUuid, &uuid, device);
  CHECKED(cuDeviceTotalMem, &bytes, device);
  const protocol::DeviceFactsRecord facts{
      .shares_host_memory = ask(CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0,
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
      .registers_per_multiprocessor = ask(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
      .shared_bytes_per_block = ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
      .shared_bytes_per_multiprocessor =
          ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
      .memory_khz = ask(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE),
      .memory_bus_bits = ask(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH),
      .cache_bytes = ask(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
      .constant_bytes = ask(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY)};
  return {{"cuda", name, timeline::uuid_text(std::bit_cast<std::array<std::uint8_t, 16>>(uuid)),
           hardware::pci_address(facts.pci_domain, facts.pci_bus, facts.pci_device)},
          facts,
          bytes,
          bytes,
          ask(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)};
}

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(CUdevice device) : device_(device) { description = describe(device); }

  void select() override {
    if (context_ == nullptr) CHECKED(cuDevicePrimaryCtxRetain, &context_, device_);
    CHECKED(cuCtxSetCurrent, context_);
  }

  void load_kernels() override {
#ifdef GPUOPT_HAVE_FATBIN
    CUmodule module = nullptr;
    CHECKED(cuModuleLoadData, &module, gpuopt_calibration_fatbin);
    for (std::size_t index = 0; index < kernels_.size(); ++index)
      CHECKED(cuModuleGetFunction, &kernels_[index], module, kKernelNames[index]);
#else
    throw std::runtime_error("gpuopt was built without nvcc");
#endif
  }

  Buffer allocate(std::size_t bytes) override {
    CUdeviceptr address = 0;
    CHECKED(cuMemAlloc, &address, bytes);
    return address;
  }
  void* allocate_pinned(std::size_t bytes) override {
    void* host = nullptr;
    CHECKED(cuMemAllocHost, &host, bytes);
    return host;
  }
  void release(Buffer buffer) noexcept override {
    free_(buffer);
  }
  void release_pinned(void* host) noexcept override {
    free_host_(host);
  }

  void upload(Buffer target, const void* host, std::size_t bytes) override {
    CHECKED(cuMemcpyHtoD, target, host, bytes);
    finish();
  }
  void download(void* host, Buffer source, std::size_t bytes) override {
    CHECKED(cuMemcpyDtoH, host, source, bytes);
  }

  // Without peer access, the copy goes through the host, as a program's would.
  void copy_to(Device& peer, Buffer target, Buffer source, std::size_t bytes) override {
    CUcontext other = static_cast<CudaDevice&>(peer).context_;
    if (std::exchange(last_peer_, other) != other) DRIVER(cuCtxEnablePeerAccess)(other, 0);
    CHECKED(cuMemcpyPeerAsync, target, other, source, context_, bytes, nullptr);
    finish();
  }

  void launch(const Launch& launch) override {
    Launch held = launch;
    void* arguments[] = {&held.out, &held.in, &held.count, &held.parameter};
    CHECKED(cuLaunchKernel, kernels_[static_cast<std::size_t>(launch.kernel)], launch.groups, 1, 1,
            launch.group_threads, 1, 1, 0, nullptr, arguments, nullptr);
  }
  void finish() override {
    CHECKED(cuStreamSynchronize, nullptr);
  }

 private:
  decltype(&cuMemFree) free_ = DRIVER(cuMemFree);
  decltype(&cuMemFreeHost) free_host_ = DRIVER(cuMemFreeHost);
  CUdevice device_;
  CUcontext context_ = nullptr;
  CUcontext last_peer_ = nullptr;
  std::array<CUfunction, kKernelNames.size()> kernels_{};
};

}  // namespace

void find_cuda(Runtime& runtime) {
  int version = 0;
  CHECKED(cuDriverGetVersion, &version);
  runtime.is_installed = true;
  runtime.version = std::to_string(version / 1000) + '.' + std::to_string(version % 1000 / 10);
  CHECKED(cuInit, 0);
  int count = 0;
  CHECKED(cuDeviceGetCount, &count);
  for (int index = 0; index < count; ++index) {
    CUdevice device = 0;
    CHECKED(cuDeviceGet, &device, index);
    runtime.devices.push_back(std::make_unique<CudaDevice>(device));
  }
}

}  // namespace gpuopt::kernels

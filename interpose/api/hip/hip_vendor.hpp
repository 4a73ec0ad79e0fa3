#pragma once

#include <array>
#include <atomic>

#include "interpose/api/gpu/handle_map.hpp"
#include "interpose/api/gpu/vendor.hpp"
#include "interpose/api/hip/hip_device.hpp"

namespace gpuopt::hip {

// In HIP a context is a device. Nothing here initialises one.
class HipVendor final : public gpu::Vendor {
 public:
  const char* load(const void* sibling) override;
  std::uint64_t current_context_id() override;
  std::optional<NewContext> open_current_context(const optimize::Gate& gate) override;
  void note_default_stream(gpu::Address handle, const optimize::Gate& gate) override;
  protocol::DeviceInfo describe_device(int ordinal) override;
  gpu::Place place_of(gpu::Address address) override;
  gpu::Kernel identify_kernel(gpu::Address handle) override;
  std::optional<std::vector<std::uint32_t>> parameter_bytes(gpu::Address handle,
                                                            const gpu::Kernel& kernel) override;
  protocol::DeviceFactsRecord device_facts(int ordinal) override;
  protocol::KernelFactsRecord kernel_facts(gpu::Address handle, const gpu::Kernel& kernel,
                                           int ordinal) override;

  // These need the library to be loaded. Asking for the current device disturbs no capture.
  const Runtime& runtime() const { return runtime_; }
  std::optional<int> current_ordinal() override;
  bool events_outlive_streams() const override { return false; }
  HipDevice* current_device(const optimize::Gate& gate);
  HipDevice* owner_of(hipStream_t stream);
  void note_reset(int ordinal);
  // Whether function belongs to a second copy of the runtime, whose handles mean nothing to ours.
  bool is_in_another_runtime(const void* function);

  // False until the pool or overlap has made a call on some device.
  bool has_acted() const { return has_acted_.load(std::memory_order_acquire); }

 private:
  static constexpr int kMaxDevices = 256;

  HipDevice* device(int ordinal, const optimize::Gate& gate);

  Runtime runtime_;
  // These two may be null.
  decltype(&hipFuncGetAttribute) function_attribute_ = nullptr;
  hipError_t (*host_function_attributes_)(hipFuncAttributes*, const void*) = nullptr;
  std::atomic<bool> has_acted_ = false;
  std::array<std::atomic<HipDevice*>, kMaxDevices> devices_ = {};
  gpu::HandleMap<bool> is_other_runtimes_;  // for functions that lie outside the runtime
};

}  // namespace gpuopt::hip

#pragma once

#include "interpose/api/cuda_driver/code_images.hpp"
#include "interpose/api/cuda_driver/driver.hpp"
#include "interpose/api/gpu/vendor.hpp"

namespace gpuopt::cuda {

class CudaVendor final : public gpu::Vendor {
 public:
  const char* load(const void* sibling) override { return driver_.load(sibling); }
  std::uint64_t current_context_id() override;
  std::optional<NewContext> open_current_context(const optimize::Gate& gate) override;
  std::optional<int> current_ordinal() override;
  protocol::DeviceInfo describe_device(int ordinal) override;
  gpu::Place place_of(gpu::Address address) override;
  gpu::Kernel identify_kernel(gpu::Address handle) override;
  std::optional<std::vector<std::uint32_t>> parameter_bytes(gpu::Address handle,
                                                            const gpu::Kernel& kernel) override;
  protocol::DeviceFactsRecord device_facts(int ordinal) override;
  protocol::KernelFactsRecord kernel_facts(gpu::Address handle, const gpu::Kernel& kernel,
                                           int ordinal) override;
  std::uint64_t announce_code(record::Lane& lane, const gpu::Kernel& kernel) override {
    return images.announce(lane, kernel.owner);
  }

  bool primary_context_has_ended(CUdevice device) const;

  CodeImages images;

 private:
  Driver driver_;
};

}  // namespace gpuopt::cuda

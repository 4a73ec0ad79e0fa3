#pragma once

#include <vector>

#include "analysis/timeline/job_model.hpp"

namespace gpuopt::timeline {

struct DeviceUse {
  const ProcessModel* process;
  const DeviceState* device;
};

// 32 hexadecimal digits. Both are empty when unknown.
std::string uuid_text(const std::array<std::uint8_t, 16>& uuid);
std::string pci_address_of(const DeviceUse& use);

// The uses of each of the job's devices; none of the lists is empty. Processes number devices
// differently, so they are matched by host and UUID, or failing that by PCI address or name.
std::vector<std::vector<DeviceUse>> uses_by_device(const JobView& job);

}  // namespace gpuopt::timeline

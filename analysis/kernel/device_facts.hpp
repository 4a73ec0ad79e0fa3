#pragma once

#include <string>

#include "analysis/hardware/pci.hpp"
#include "analysis/timeline/kernel_facts.hpp"
#include "interpose/protocol/kernel_records.hpp"

namespace gpuopt::kernel {

// Adds the peak rates to what the process has said. pci_devices has an entry for each PCI address.
timeline::DeviceFacts device_facts(const protocol::DeviceFactsRecord& record,
                                   const std::string& pci_devices = hardware::kPciDevices);

}  // namespace gpuopt::kernel

#pragma once

// This machine's devices, each once, whichever drivers and runtimes show it.

#include <optional>
#include <string>
#include <vector>

#include "analysis/hardware/card.hpp"
#include "analysis/timeline/kernel_facts.hpp"
#include "kernels/device.hpp"

namespace gpuopt::devices {

// Empty text and 0 mean unknown.
struct Listed {
  std::string name;
  std::string uuid;
  std::string pci_address;
  std::uint32_t vendor = 0;
  std::uint64_t memory_bytes = 0;
  std::vector<std::string> apis{};
  timeline::DeviceFacts facts{};  // nominal
  std::uint64_t nominal_flops = 0;
  bool shares_host_memory = false;
  std::optional<hardware::Card> card{};
  std::optional<hardware::PciPlace> place{};
  std::optional<hardware::Profile> profile{};
  std::string profile_problem{};
};

// In order of PCI address.
std::vector<Listed> list_devices(const std::vector<kernels::Runtime>& runtimes,
                                 const std::vector<hardware::Card>& cards,
                                 const std::string& pci_devices = hardware::kPciDevices);

// "NVLink x4", "xGMI", "PCIe switch", and so on; empty when unknown.
std::string link_between(const Listed& one, const Listed& other);

// Where profiles are kept for this user, by the environment.
std::string own_profiles_folder();

}  // namespace gpuopt::devices

#pragma once

// Where a device sits in the machine, from sysfs.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace gpuopt::hardware {

inline constexpr const char* kPciDevices = "/sys/bus/pci/devices";
inline constexpr std::uint32_t kIntel = 0x8086;

struct PcieLink {
  double gigatransfers = 0;
  double lanes = 0;

  // In one direction; 0 for a link that is not known.
  std::uint64_t bytes_per_s() const;
};

struct PciPlace {
  PcieLink link{};  // the best that every port on the way can do: an idle link slows down
  std::optional<std::uint32_t> numa_node{};
  std::string cpus{};                // those near it, as in "0-15,32-47"
  std::vector<std::string> ports{};  // from the host bridge down to the device's own
};

// "0000:3b:00.0"
std::string pci_address(std::uint32_t domain, std::uint32_t bus, std::uint32_t device);

// The folders of a vendor's GPUs and accelerators, in order of address.
std::vector<std::filesystem::path> gpus_of(std::uint32_t vendor, const std::string& pci_devices);

// Nothing unless such a device of that vendor has the address: in a virtual machine, another may.
std::optional<PciPlace> place_of(const std::string& address, std::uint32_t vendor,
                                 const std::string& pci_devices = kPciDevices);

// What lies between two devices: "PCIe switch", "host bridge", "NUMA node" or "sockets".
std::string_view path_between(const PciPlace& one, const PciPlace& other);

}  // namespace gpuopt::hardware

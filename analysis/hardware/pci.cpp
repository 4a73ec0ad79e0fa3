#include "analysis/hardware/pci.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/hardware/sysfs.hpp"

namespace gpuopt::hardware {
namespace {

namespace fs = std::filesystem;

bool is_gpu_of(std::uint32_t vendor, const fs::path& device) {
  const std::string kind = line_in(device / "class");
  const bool is_display_or_accelerator = kind.starts_with("0x03") || kind.starts_with("0x12");
  return is_display_or_accelerator && number_in(device / "vendor") == vendor;
}

PcieLink link_of(const fs::path& port) {
  return {number_in(port / "max_link_speed").value_or(0),
          number_in(port / "max_link_width").value_or(0)};
}

}  // namespace

// After the line code: 8b/10b up to PCIe 2, 128b/130b up to 5, then 242 bytes of a flit's 256.
std::uint64_t PcieLink::bytes_per_s() const {
  if (!(gigatransfers > 0 && gigatransfers <= 1024 && lanes > 0 && lanes <= 32)) return 0;
  const double payload = gigatransfers < 8 ? 0.8 : gigatransfers < 64 ? 128.0 / 130 : 242.0 / 256;
  return static_cast<std::uint64_t>(gigatransfers * 1e9 * payload / 8 * lanes);
}

std::string pci_address(std::uint32_t domain, std::uint32_t bus, std::uint32_t device) {
  return fmt::format("{:04x}:{:02x}:{:02x}.0", domain, bus, device);
}

std::vector<fs::path> gpus_of(std::uint32_t vendor, const std::string& pci_devices) {
  std::vector<fs::path> devices;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(pci_devices, absent)) {
    if (is_gpu_of(vendor, entry.path())) devices.push_back(entry.path());
  }
  std::ranges::sort(devices);
  return devices;
}

std::optional<PciPlace> place_of(const std::string& address, std::uint32_t vendor,
                                 const std::string& pci_devices) {
  std::error_code error;
  const fs::path device = fs::canonical(fs::path(pci_devices) / address, error);
  if (error || address.empty() || !is_gpu_of(vendor, device)) return std::nullopt;
  PciPlace place{.link = link_of(device), .cpus = line_in(device / "local_cpulist")};
  if (const double node = number_in(device / "numa_node").value_or(-1); node >= 0 && node < 1e6)
    place.numa_node = static_cast<std::uint32_t>(node);
  for (fs::path port = device.parent_path(); link_of(port).bytes_per_s() != 0;
       port = port.parent_path()) {
    place.link.gigatransfers = std::min(place.link.gigatransfers, link_of(port).gigatransfers);
    place.link.lanes = std::min(place.link.lanes, link_of(port).lanes);
  }
  for (const fs::path& part : device) {
    if (part.string().find(':') != std::string::npos) place.ports.push_back(part);
  }
  return place;
}

std::string_view path_between(const PciPlace& one, const PciPlace& other) {
  const auto shared = std::ranges::mismatch(one.ports, other.ports).in1 - one.ports.begin();
  if (shared > 1) return "PCIe switch";
  if (shared == 1) return "host bridge";
  return one.numa_node == other.numa_node ? "NUMA node" : "sockets";
}

}  // namespace gpuopt::hardware

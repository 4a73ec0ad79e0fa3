#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/hardware/card.hpp"
#include "analysis/hardware/sysfs.hpp"
#include "interpose/protocol/kernel_records.hpp"

namespace gpuopt::hardware {
namespace {

namespace fs = std::filesystem;

Reading read(const fs::path& device, const fs::path& monitor) {
  return {.watts = either(monitor / "power1_average", monitor / "power1_input", 1e6),
          .celsius = either(monitor / "temp1_input", monitor / "temp2_input", 1e3),
          .utilisation = number_in(device / "gpu_busy_percent", 100),
          .memory_bytes = number_in(device / "mem_info_vram_used"),
          .core_mhz = number_in(monitor / "freq1_input", 1e6),
          .memory_mhz = number_in(monitor / "freq2_input", 1e6)};
}

// HIP's UUID is the text of the driver's unique_id: its 16 digits, one in each byte.
std::string uuid_of(const fs::path& device) {
  const std::string id = line_in(device / "unique_id");
  const std::vector<unsigned char> bytes(id.begin(), id.end());
  return id.size() == 16 ? fmt::format("{:02x}", fmt::join(bytes, "")) : "";
}

}  // namespace

std::vector<Card> amd_cards(const std::string& pci_devices) {
  std::vector<Card> cards;
  for (const fs::path& device : gpus_of(protocol::kAmd, pci_devices)) {
    const fs::path monitor = first_in(device / "hwmon", "hwmon");
    cards.push_back({.uuid = uuid_of(device),
                     .read = [=] { return read(device, monitor); },
                     .pci_address = device.filename(),
                     .vendor = protocol::kAmd,
                     .name = line_in(device / "product_name"),
                     .driver = "amdgpu",
                     .memory_bytes = std::strtoull(line_in(device / "mem_info_vram_total").c_str(),
                                                   nullptr, 10),
                     .power_limit_watts = number_in(monitor / "power1_cap", 1e6).value_or(0),
                     .xgmi_hive = line_in(device / "xgmi_hive_info/xgmi_hive_id")});
  }
  return cards;
}

}  // namespace gpuopt::hardware

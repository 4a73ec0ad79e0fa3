#include "analysis/timeline/devices.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace gpuopt::timeline {

std::string uuid_text(const std::array<std::uint8_t, 16>& uuid) {
  const bool is_known = std::ranges::any_of(uuid, [](std::uint8_t byte) { return byte != 0; });
  return is_known ? fmt::format("{:02x}", fmt::join(uuid, "")) : "";
}

std::string pci_address_of(const DeviceUse& use) {
  const auto index = static_cast<std::uint32_t>(use.device - use.process->totals.devices.data());
  const std::vector<DeviceFacts>& all = use.process->kernel_facts.devices;
  const auto facts = std::ranges::find(all, index, &DeviceFacts::device);
  return facts != all.end() ? facts->pci_address : "";
}

std::vector<std::vector<DeviceUse>> uses_by_device(const JobView& job) {
  std::vector<std::vector<DeviceUse>> devices;
  using Key = std::tuple<std::string_view, std::string, std::string_view, std::string_view>;
  std::map<Key, std::vector<std::size_t>> alike;
  for (const ProcessModel* process : job.processes) {
    for (const DeviceState& device : process->totals.devices) {
      const DeviceUse use{process, &device};
      std::string identity = uuid_text(device.uuid);
      if (identity.empty()) identity = pci_address_of(use);
      std::vector<std::size_t>& known =
          alike[{job.state.host_of(process->node), identity, device.api, device.name}];
      const auto found = std::ranges::find_if(
          known, [&](std::size_t index) { return devices[index].back().process != process; });
      if (found != known.end()) {
        devices[*found].push_back(use);
      } else {
        known.push_back(devices.size());
        devices.push_back({use});
      }
    }
  }
  return devices;
}

}  // namespace gpuopt::timeline

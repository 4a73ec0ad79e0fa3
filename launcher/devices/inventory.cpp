#include "launcher/devices/inventory.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/kernel/device_facts.hpp"
#include "interpose/protocol/options.hpp"

namespace gpuopt::devices {
namespace {

// Two operations for each single-precision lane in each cycle. Other vendors' lanes are not told.
std::uint64_t nominal_flops(const kernels::Description& device) {
  const protocol::DeviceFactsRecord& facts = device.facts;
  if (facts.vendor != protocol::kNvidia || facts.major < 7 || facts.major > 12) return 0;
  const std::uint64_t lanes = facts.major == 7 || (facts.major == 8 && facts.minor == 0) ? 64 : 128;
  return 2 * lanes * facts.multiprocessors * device.core_khz * 1000;
}

// Parts of one card share its address, and are devices of their own.
Listed& entry_for(const kernels::Description& device, std::vector<Listed>& all) {
  const hardware::DeviceKey& key = device.key;
  auto found = key.uuid.empty() ? all.end() : std::ranges::find(all, key.uuid, &Listed::uuid);
  if (found == all.end() && !key.pci_address.empty()) {
    found = std::ranges::find_if(all, [&](const Listed& one) {
      return one.pci_address == key.pci_address && one.vendor == device.facts.vendor &&
             std::ranges::count(one.apis, key.api) == 0;
    });
  }
  return found != all.end()
             ? *found
             : all.emplace_back(Listed{key.name, key.uuid, key.pci_address, device.facts.vendor});
}

void add(const kernels::Description& device, const std::string& pci_devices, Listed& entry) {
  entry.apis.push_back(device.key.api);
  if (entry.apis.size() == 1) {
    entry.name = device.key.name;
    if (!device.key.uuid.empty()) entry.uuid = device.key.uuid;
    entry.memory_bytes = device.memory_bytes;
    const std::uint64_t drivers_rate = entry.facts.memory_bytes_per_s;
    entry.facts = kernel::device_facts(device.facts, pci_devices);
    if (entry.facts.memory_bytes_per_s == 0) entry.facts.memory_bytes_per_s = drivers_rate;
    entry.nominal_flops = nominal_flops(device);
    entry.shares_host_memory = device.facts.shares_host_memory != 0;
  }
  try {
    if (!entry.profile) entry.profile = hardware::load_profile(own_profiles_folder(), device.key);
  } catch (const std::runtime_error& error) {
    entry.profile_problem = error.what();
  }
}

}  // namespace

std::string own_profiles_folder() {
  return hardware::profiles_folder(protocol::options_from_environment(nullptr).profiles);
}

std::vector<Listed> list_devices(const std::vector<kernels::Runtime>& runtimes,
                                 const std::vector<hardware::Card>& cards,
                                 const std::string& pci_devices) {
  std::vector<Listed> all;
  for (const hardware::Card& card : cards) {
    Listed& entry = all.emplace_back(
        Listed{card.name, card.uuid, card.pci_address, card.vendor, card.memory_bytes});
    entry.facts.memory_bytes_per_s = card.memory_bytes_per_s;
    entry.card = card;
  }
  for (const kernels::Runtime& runtime : runtimes) {
    for (const auto& device : runtime.devices)
      add(device->description, pci_devices, entry_for(device->description, all));
  }
  for (Listed& entry : all) {
    entry.place = hardware::place_of(entry.pci_address, entry.vendor, pci_devices);
    if (!entry.place || entry.place->link.bytes_per_s() == 0 || entry.shares_host_memory) continue;
    entry.facts.link_bytes_per_s = entry.place->link.bytes_per_s();
    entry.facts.link_is_assumed = false;
  }
  std::ranges::stable_sort(all, {}, [](const Listed& entry) {
    return std::pair(entry.pci_address.empty(), entry.pci_address);
  });
  return all;
}

std::string link_between(const Listed& one, const Listed& other) {
  if (one.card && other.card) {
    const auto links_to = [](const Listed& from, const std::string& end) {
      return from.card ? std::ranges::count(from.card->nvlinks, end) : 0;
    };
    if (const auto direct = links_to(one, other.pci_address);
        direct != 0 && !other.pci_address.empty())
      return fmt::format("NVLink x{}", direct);
    if (const auto switched = std::min(links_to(one, ""), links_to(other, "")); switched != 0)
      return fmt::format("NVSwitch x{}", switched);
    const std::string& hive = one.card->xgmi_hive;
    if (!hive.empty() && hive != "0" && hive == other.card->xgmi_hive) return "xGMI";
  }
  return one.place && other.place ? std::string(hardware::path_between(*one.place, *other.place))
                                  : "";
}

}  // namespace gpuopt::devices

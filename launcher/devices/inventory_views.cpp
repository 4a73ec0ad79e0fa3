#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/kernel/profile.hpp"
#include "analysis/report/json_parts.hpp"
#include "launcher/command/output.hpp"
#include "launcher/command/terminal.hpp"
#include "launcher/devices/commands.hpp"
#include "launcher/devices/inventory.hpp"
#include "launcher/devices/profile_text.hpp"

namespace gpuopt::devices {
namespace {

using report::Json;
using report::or_null;
using report::Section;

std::string vendor_name(std::uint32_t vendor) {
  if (vendor == protocol::kNvidia) return "NVIDIA";
  if (vendor == protocol::kAmd || vendor == 0x1022) return "AMD";
  return vendor == hardware::kIntel ? "Intel" : "";
}

std::string or_unknown(const std::string& text) {
  return text.empty() ? "unknown" : text;
}

Json if_known(std::uint64_t value) {
  return value != 0 ? Json(value) : Json();
}

Json reading_json(const hardware::Reading& now) {
  return {{"utilisation", or_null(now.utilisation)},
          {"memory_bytes", or_null(now.memory_bytes)},
          {"core_mhz", or_null(now.core_mhz)},
          {"memory_mhz", or_null(now.memory_mhz)},
          {"celsius", or_null(now.celsius)},
          {"watts", or_null(now.watts)},
          {"throttle_reasons", or_null(now.throttle_reasons)}};
}

Json to_json(const Listed& device, const std::vector<Listed>& all) {
  const timeline::DeviceFacts& facts = device.facts;
  const hardware::PciPlace place = device.place.value_or(hardware::PciPlace());
  Json links = Json::array();
  for (const Listed& other : all) {
    const std::string link = &other != &device ? link_between(device, other) : "";
    if (!link.empty()) links.push_back({{"to", other.pci_address}, {"by", link}});
  }
  return {{"name", or_null(device.name)},
          {"vendor", or_null(vendor_name(device.vendor))},
          {"uuid", or_null(device.uuid)},
          {"pci_address", or_null(device.pci_address)},
          {"apis", device.apis},
          {"driver", device.card ? or_null(device.card->driver) : Json()},
          {"multiprocessors", if_known(facts.multiprocessors)},
          {"memory_bytes", if_known(device.memory_bytes)},
          {"cache_bytes", if_known(facts.cache_bytes)},
          {"shared_bytes_per_block", if_known(facts.shared_bytes_per_block)},
          {"constant_bytes", if_known(facts.constant_bytes)},
          {"registers_per_multiprocessor", if_known(facts.registers_per_multiprocessor)},
          {"nominal",
           {{"memory_bytes_per_s", if_known(facts.memory_bytes_per_s)},
            {"flops", if_known(device.nominal_flops)},
            {"link_bytes_per_s", if_known(facts.link_bytes_per_s)},
            {"link_is_assumed", facts.link_is_assumed}}},
          {"pcie", place.link.bytes_per_s() != 0 ? Json{{"gigatransfers", place.link.gigatransfers},
                                                        {"lanes", place.link.lanes}}
                                                 : Json()},
          {"numa_node", or_null(place.numa_node)},
          {"cpus", or_null(place.cpus)},
          {"links", links},
          {"sensors", reading_json(device.card ? device.card->read() : hardware::Reading())},
          {"profile", device.profile ? Json::parse(encode_profile(*device.profile)) : Json()}};
}

std::string describe_sensors(const Listed& device) {
  if (!device.card) return "unknown";
  const hardware::Reading now = device.card->read();
  std::vector<std::string> parts;
  if (now.utilisation) parts.push_back(fmt::format("{:.0f}% utilised", 100 * *now.utilisation));
  if (now.core_mhz) parts.push_back(fmt::format("{:.0f} MHz", *now.core_mhz));
  if (now.celsius) parts.push_back(fmt::format("{:.0f} °C", *now.celsius));
  if (now.watts) parts.push_back(fmt::format("{:.0f} W", *now.watts));
  if (device.card->power_limit_watts > 0)
    parts.push_back(fmt::format("limit {:.0f} W", device.card->power_limit_watts));
  return or_unknown(fmt::to_string(fmt::join(parts, ", ")));
}

void add_place(const Listed& device, const std::vector<Listed>& all, Section& section) {
  const hardware::PciPlace place = device.place.value_or(hardware::PciPlace());
  if (place.link.bytes_per_s() != 0) {
    section.facts.emplace_back(
        "PCIe", fmt::format("{:g} GT/s on {:g} lanes", place.link.gigatransfers, place.link.lanes));
  }
  std::string numa = place.numa_node ? std::to_string(*place.numa_node) : "unknown";
  if (!place.cpus.empty()) numa += ", near CPUs " + place.cpus;
  section.facts.emplace_back("NUMA node", numa);
  for (const Listed& other : all) {
    const std::string link = &other != &device ? link_between(device, other) : "";
    if (!link.empty()) section.facts.emplace_back("To " + other.pci_address, link);
  }
}

Section to_section(const Listed& device, const std::vector<Listed>& all) {
  Section section{
      device.name.empty() ? vendor_name(device.vendor) + " device" : device.name,
      {{"UUID", or_unknown(device.uuid)},
       {"PCI address", or_unknown(device.pci_address)},
       {"Runtimes",
        device.apis.empty() ? "none sees it" : fmt::to_string(fmt::join(device.apis, ", "))}}};
  if (device.card && !device.card->driver.empty())
    section.facts.emplace_back("Driver", device.card->driver);
  timeline::ProcessModel holder;
  holder.kernel_facts.devices = {device.facts};
  holder.kernel_facts.devices.front().device = 0;
  timeline::DeviceState& state = holder.totals.devices.emplace_back();
  state.total_bytes = device.memory_bytes;
  state.shares_host_memory = device.shares_host_memory;
  for (const auto& [label, text] : kernel::memory_hierarchy(holder, 0))
    section.facts.emplace_back(label, text);
  if (device.nominal_flops != 0) {
    section.facts.emplace_back("Arithmetic",
                               timeline::flops(static_cast<double>(device.nominal_flops)) +
                                   " in single precision, by its clock and lanes");
  }
  add_place(device, all, section);
  section.facts.emplace_back("Now", describe_sensors(device));
  section.facts.emplace_back("Calibrated", device.profile ? device.profile->measured
                                           : device.profile_problem.empty()
                                               ? "no"
                                               : device.profile_problem);
  if (device.profile) add_figures(*device.profile, section);
  return section;
}

}  // namespace

void show_devices(bool json) {
  const std::vector<Listed> all = list_devices(kernels::find_runtimes(), hardware::all_cards());
  if (json) {
    const Json listed = report::list(all, [&](const Listed& one) { return to_json(one, all); });
    return command::print(listed.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n');
  }
  if (all.empty()) command::print("No device was found. gpuopt doctor says what was looked for.\n");
  for (const Listed& device : all) {
    command::print((&device == &all.front() ? "" : "\n") +
                   report::lay_out(to_section(device, all), command::colour_of_stdout()));
  }
}

}  // namespace gpuopt::devices

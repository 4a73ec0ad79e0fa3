#include "analysis/hardware/card.hpp"
#include "analysis/hardware/sysfs.hpp"

namespace gpuopt::hardware {
namespace {

namespace fs = std::filesystem;

// The drivers have the same readings under different names, and neither tells utilisation here.
struct Files {
  fs::path monitor;
  fs::path clock;
  std::string throttle;  // what the name of each reason follows
};

Files files_of(const fs::path& device, bool is_xe) {
  const fs::path monitor = first_in(device / "hwmon", "hwmon");
  if (is_xe) {
    const fs::path clocks = device / "tile0/gt0/freq0";
    return {monitor, clocks / "act_freq", clocks / "throttle/reason_"};
  }
  const fs::path card = first_in(device / "drm", "card");
  return {monitor, card / "gt_act_freq_mhz", card / "gt/gt0/throttle_reason_"};
}

Reading read(const Files& files) {
  constexpr std::pair<const char*, const char*> kReasons[] = {
      {"thermal", "temperature"}, {"prochot", "hardware slowdown"}, {"pl1", kPowerCap}};
  Reading reading{
      .joules = either(files.monitor / "energy1_input", files.monitor / "energy2_input", 1e6),
      .celsius = either(files.monitor / "temp1_input", files.monitor / "temp2_input", 1e3),
      .core_mhz = number_in(files.clock)};
  for (const auto& [file, reason] : kReasons) {
    const std::optional<double> is_set = number_in(files.throttle + file);
    if (!is_set) continue;
    if (!reading.throttle_reasons) reading.throttle_reasons.emplace();
    if (*is_set != 0) reading.throttle_reasons->emplace_back(reason);
  }
  return reading;
}

}  // namespace

std::vector<Card> intel_cards(const std::string& pci_devices) {
  std::vector<Card> cards;
  for (const fs::path& device : gpus_of(kIntel, pci_devices)) {
    std::error_code absent;
    const bool is_xe = fs::exists(device / "tile0", absent);
    const Files files = files_of(device, is_xe);
    cards.push_back(
        {.uuid = "",
         .read = [=] { return read(files); },
         .pci_address = device.filename(),
         .vendor = kIntel,
         .driver = fs::read_symlink(device / "driver", absent).filename(),
         .power_limit_watts = number_in(files.monitor / "power1_max", 1e6).value_or(0)});
  }
  return cards;
}

}  // namespace gpuopt::hardware

#include <algorithm>
#include <cctype>
#include <cstdio>

#include "analysis/report/json_parts.hpp"
#include "analysis/report/wording.hpp"
#include "analysis/timeline/clock.hpp"
#include "analysis/timeline/proc_files.hpp"
#include "interpose/protocol/values.hpp"
#include "kernels/measure.hpp"
#include "launcher/command/output.hpp"
#include "launcher/command/terminal.hpp"
#include "launcher/devices/commands.hpp"
#include "launcher/devices/inventory.hpp"
#include "launcher/devices/profile_text.hpp"

namespace gpuopt::devices {
namespace {

using report::Json;

// Takes "GPU-1a2b-...", and an address with or without its domain, as the vendors' tools print
// them.
bool is_named(const hardware::DeviceKey& device, const std::string& typed) {
  std::string id(protocol::unwrap(typed));
  for (char& letter : id)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (id.find(':') != std::string::npos) {
    if (std::ranges::count(id, ':') == 1) id = "0000:" + id;
    if (id.find(':') == 8 && id.starts_with("0000")) id.erase(0, 4);
    return id == device.pci_address;
  }
  if (id.starts_with("gpu-") || id.starts_with("mig-")) id.erase(0, 4);
  std::erase(id, '-');
  return !id.empty() && id == device.uuid;
}

struct Chosen {
  kernels::Device& device;
  const kernels::Runtime& runtime;
};

std::vector<Chosen> choose(const std::vector<kernels::Runtime>& runtimes,
                           const CalibrateOptions& options) {
  std::vector<Chosen> chosen;
  std::string problems;
  for (const kernels::Runtime& runtime : runtimes) {
    if (!options.api.empty() && options.api != runtime.api) continue;
    problems += "; " + runtime.api + ": " + runtime.problem;
    for (const auto& device : runtime.devices) {
      const auto names_it = [&](auto& id) { return is_named(device->description.key, id); };
      if (options.devices.empty() || std::ranges::any_of(options.devices, names_it))
        chosen.push_back({*device, runtime});
    }
  }
  for (const std::string& id : options.devices) {
    if (std::ranges::none_of(chosen,
                             [&](auto& one) { return is_named(one.device.description.key, id); })) {
      throw std::runtime_error("no device has the UUID or PCI address '" + id +
                               "'; gpuopt devices lists them");
    }
  }
  if (chosen.empty()) throw std::runtime_error("there is no device to calibrate" + problems);
  return chosen;
}

void say(const std::string& text) {
  std::fprintf(stderr, "gpuopt: %s\n", report::printable(text).c_str());
}

std::string title_of(const hardware::DeviceKey& device) {
  return device.name + " (" + device.api +
         (device.pci_address.empty() ? "" : ", " + device.pci_address) + ')';
}

void show(const kernels::Measured& measured, const std::string& path) {
  report::Section section{title_of(measured.profile.device)};
  add_figures(measured.profile, section);
  section.facts.emplace_back("measured with",
                             "buffers of " + timeline::bytes(measured.profile.buffer_bytes));
  section.facts.emplace_back("profile", path);
  command::print(report::lay_out(std::move(section), command::colour_of_stdout()));
}

}  // namespace

int calibrate(const CalibrateOptions& options) {
  const bool is_preloaded =
      command::variable("LD_PRELOAD").find("libgpuopt") != std::string_view::npos;
  if (is_preloaded && protocol::options_from_environment(nullptr).mode != protocol::Mode::kOff)
    throw std::runtime_error("libgpuopt.so would change the figures; set GPUOPT_MODE=off for this");
  const std::vector<kernels::Runtime> runtimes = kernels::find_runtimes();
  const std::string folder = own_profiles_folder();
  Json profiles = Json::array();
  int status = command::kSuccess;
  for (const auto& [device, runtime] : choose(runtimes, options)) {
    const hardware::DeviceKey& key = device.description.key;
    try {
      kernels::Measured measured = kernels::measure(device, runtime.devices, options.buffer_bytes);
      measured.profile.host = timeline::own_host();
      measured.profile.measured = report::calendar_time(timeline::now_ns(CLOCK_REALTIME));
      for (const std::string& gap : measured.gaps) say(title_of(key) + ": not measured: " + gap);
      if (measured.profile.buffer_bytes < 4 * device.description.facts.cache_bytes)
        say(title_of(key) + ": the buffers are small, so the memory figure is partly its cache's");
      // The figures are shown even if they cannot be kept.
      profiles.push_back(Json::parse(encode_profile(measured.profile)));
      if (!options.json) show(measured, hardware::profile_path(folder, key));
      hardware::save_profile(folder, measured.profile);
    } catch (const std::runtime_error& error) {
      say(title_of(key) + ": no profile was saved: " + error.what());
      status = command::kFailure;
    }
  }
  if (options.json) command::print(profiles.dump() + '\n');
  return status;
}

}  // namespace gpuopt::devices

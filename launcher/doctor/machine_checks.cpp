#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <utility>

#include "analysis/timeline/units.hpp"
#include "interpose/protocol/watcher_link.hpp"
#include "launcher/command/terminal.hpp"
#include "launcher/devices/inventory.hpp"
#include "launcher/doctor/doctor.hpp"

namespace gpuopt::doctor {
namespace {

namespace fs = std::filesystem;
using command::variable;
using timeline::counted;

// Empty when it does not load.
std::string path_of_library(const std::string& name) {
  void* library = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  link_map* loaded = nullptr;
  return library != nullptr && dlinfo(library, RTLD_DI_LINKMAP, &loaded) == 0 ? loaded->l_name : "";
}

fs::path own_prefix() {
  std::error_code ignored;
  return fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
}

Check check_library() {
  const fs::path prefix = own_prefix();
  for (const char* folder : {"lib", "lib64"}) {
    const fs::path library = prefix / folder / "libgpuopt.so";
    if (access(library.c_str(), R_OK) == 0) return {"libgpuopt", State::kFound, library};
  }
  return {"libgpuopt", State::kFault, "it is not in " + (prefix / "lib").string(),
          "keep gpuopt's bin and lib folders side by side"};
}

Check check_runtime(const kernels::Runtime& runtime, std::uint32_t vendor) {
  const std::string version = runtime.version.empty() ? "" : "version " + runtime.version + ", ";
  if (!runtime.devices.empty())
    return {runtime.api, State::kFound, version + counted(runtime.devices.size(), "device")};
  const bool has_hardware =
      vendor != 0 && !hardware::gpus_of(vendor, hardware::kPciDevices).empty();
  // A card may drive only a display, so a runtime that nobody has installed is no fault.
  return {runtime.api, has_hardware && runtime.is_installed ? State::kFault : State::kAbsent,
          version + runtime.problem,
          !has_hardware ? "only programs that use it need it"
                        : "this machine has such a card: check its driver, the variables that hide "
                          "devices, and that the job or container was given it"};
}

Check check_sensors(const std::vector<devices::Listed>& all) {
  const auto lacks_them = [](const devices::Listed& one) { return !one.card && !one.facts.is_cpu; };
  const auto with = std::ranges::count_if(all, [](auto& one) { return one.card.has_value(); });
  const auto without = std::ranges::count_if(all, lacks_them);
  const std::string nvml = path_of_library("libnvidia-ml.so.1");
  const std::string found = fmt::format("of {}; NVML {}", counted(with, "device"),
                                        nvml.empty() ? "was not found" : "is " + nvml);
  if (with != 0 && without == 0) return {"sensors", State::kFound, found};
  return {"sensors", State::kAbsent, found,
          "utilisation, temperature and energy read unknown; NVIDIA's come from its driver's "
          "libnvidia-ml.so.1, and others' from /sys"};
}

// The library also looks beside the program's own runtime, which is not known here.
Check check_cupti() {
  std::string toolkit(variable("CUDA_HOME").empty() ? variable("CUDA_PATH")
                                                    : variable("CUDA_HOME"));
  if (toolkit.empty()) toolkit = "/usr/local/cuda";
  for (const std::string& folder :
       {std::string(), toolkit + "/extras/CUPTI/lib64/", toolkit + "/lib64/", toolkit + "/lib/"}) {
    for (const char* name : {"libcupti.so.13", "libcupti.so.12"}) {
      if (const std::string path = path_of_library(folder + name); !path.empty())
        return {"CUPTI", State::kFound, path};
    }
  }
  return {"CUPTI", State::kAbsent, "it is not on the library path or in " + toolkit,
          "only --timing cupti needs it; set CUDA_HOME, unless the program brings its own"};
}

Check check_unwinder() {
  std::string path = path_of_library(own_prefix() / "lib/gpuopt/unwind/libunwind.so.8");
  if (path.empty()) path = path_of_library("libunwind.so.8");
  if (!path.empty()) return {"libunwind", State::kFound, path};
  return {"libunwind", State::kAbsent, "libunwind.so.8 was not found",
          "call sites then come from a slower unwinder; install libunwind8"};
}

Check check_preloads() {
  std::stringstream listed;
  listed << variable("LD_PRELOAD") << ' ' << std::ifstream("/etc/ld.so.preload").rdbuf();
  std::string text = listed.str();
  std::ranges::replace(text, ':', ' ');
  std::vector<std::string> others;
  std::istringstream words(text);
  for (std::string word; words >> word;) others.push_back(word);
  for (const char* name : {"CUDA_INJECTION64_PATH", "HSA_TOOLS_LIB", "OPENCL_LAYERS"}) {
    if (!variable(name).empty()) others.push_back(fmt::format("{}={}", name, variable(name)));
  }
  std::erase_if(others, [](auto& one) { return one.find("libgpuopt") != std::string::npos; });
  if (others.empty()) return {"other preloads", State::kAbsent, "none"};
  return {"other preloads", State::kFound, fmt::to_string(fmt::join(others, ", ")),
          "a tool that also hooks GPU calls sees gpuopt's own; use --mode observe beside one"};
}

std::vector<std::string> bad_settings;

Check check_settings(protocol::Options& options) {
  options =
      protocol::options_from_environment([](const protocol::OptionSpec& option, const char* text) {
        bad_settings.push_back(
            fmt::format("{}='{}': expected {}", option.variable, text, option.expected));
      });
  if (bad_settings.empty())
    return {"settings", State::kFound, "every GPUOPT_ variable can be read"};
  return {"settings", State::kFault, fmt::to_string(fmt::join(bad_settings, "; ")),
          "gpuopt-run refuses to start with these"};
}

Check check_folder(const char* name, const fs::path& folder, bool is_created, const char* advice) {
  std::error_code ignored;
  fs::path nearest = folder;
  while (is_created && nearest.has_relative_path() && !fs::exists(nearest, ignored))
    nearest = nearest.parent_path();
  if (fs::is_directory(nearest, ignored) && access(nearest.c_str(), W_OK | X_OK) == 0)
    return {name, State::kFound, folder};
  return {name, State::kFault, folder.string() + " cannot be written", advice};
}

Check check_profiles(const std::vector<devices::Listed>& all) {
  for (const devices::Listed& device : all) {
    if (!device.profile_problem.empty()) return {"profiles", State::kFault, device.profile_problem};
  }
  const auto known = std::ranges::count_if(all, [](auto& one) { return one.profile.has_value(); });
  const std::string found = fmt::format("for {} of {}, in {}", known, counted(all.size(), "device"),
                                        devices::own_profiles_folder());
  if (known != 0 && std::cmp_equal(known, all.size())) return {"profiles", State::kFound, found};
  return {"profiles", State::kAbsent, found,
          "reports use nominal rates; gpuopt calibrate measures them"};
}

}  // namespace

std::vector<Check> check_machine() {
  const std::vector<kernels::Runtime> runtimes = kernels::find_runtimes();
  const std::vector<devices::Listed> all = devices::list_devices(runtimes, hardware::all_cards());
  std::vector<Check> checks{check_library()};
  for (const kernels::Runtime& runtime : runtimes) {
    checks.push_back(check_runtime(runtime, runtime.api == "cuda"  ? protocol::kNvidia
                                            : runtime.api == "hip" ? protocol::kAmd
                                                                   : 0));
  }
  protocol::Options options;
  checks.insert(checks.end(), {check_sensors(all), check_cupti(), check_unwinder(),
                               check_preloads(), check_settings(options), check_profiles(all)});
  protocol::JobAddress address{};
  protocol::find_job_address(options, address);
  checks.push_back(check_folder("output", address.out, true, "GPUOPT_OUT chooses another folder"));
  if (!options.metrics_dir.empty()) {
    checks.push_back(check_folder("metrics", options.metrics_dir, false,
                                  "create it, with mode 1777 if several users share it"));
  }
  return checks;
}

}  // namespace gpuopt::doctor

#include <fmt/ranges.h>

#include "analysis/findings/alerts/alerts.hpp"

namespace gpuopt::findings {
namespace {

using namespace timeline;

std::optional<Finding> alert(const JobView& job) {
  const std::uint64_t limit = job.state.alert_limits.millicelsius;
  if (limit == 0) return std::nullopt;
  Worst worst;
  for (const SensorLog& device : job.state.sensors) {
    const Spread& heat = device.millicelsius.readings;
    const Spread& throttled = device.throttled.readings;
    std::vector<std::string> signs;
    if (heat.max > limit)
      signs.push_back(fmt::format("reached {:g} °C, over {:g} °C", share(heat.max), share(limit)));
    if (throttled.sum != 0) {
      signs.push_back(fmt::format("was throttled in {} of {} ({})", number(throttled.sum),
                                  counted(throttled.count, "reading"),
                                  fmt::join(device.throttle_reasons, ", ")));
    }
    if (signs.empty()) continue;
    worst.add({.subject = name_of(device),
               .evidence = fmt::format("{} {}.", name_of(device), fmt::join(signs, ", and ")),
               .basis = Basis::kSensors,
               .weight = share(heat.max),
               .holds_now = device.millicelsius.latest > limit || device.throttled.latest == 1U});
  }
  return worst.take();
}

}  // namespace

constinit const Rule kThermal{
    .name = "thermal",
    .title = "A device is too hot, or slows itself down",
    .reason =
        "A device lowers its clocks to protect itself. In a parallel job, every other rank then "
        "waits for it.",
    .advice =
        {{{"This is the machine's fault, not the program's: have its cooling and power supply "
           "checked, and run elsewhere meanwhile.",
           "sbatch job.sh",
           "sbatch --exclude=NODE job.sh\nnvidia-smi -q -d TEMPERATURE,PERFORMANCE  # on NODE"},
          {"This is the machine's fault, not the program's: have its cooling and power supply "
           "checked, and run elsewhere meanwhile.",
           "sbatch job.sh",
           "sbatch --exclude=NODE job.sh\nrocm-smi --showtemp --showclocks  # on NODE"},
          {"This is the machine's fault, not the program's: have its cooling and power supply "
           "checked, and run elsewhere meanwhile.",
           "sbatch job.sh", "sbatch --exclude=NODE job.sh\nsensors  # on NODE"},
          {"This is the machine's fault, not the program's: have its cooling and power supply "
           "checked, and run elsewhere meanwhile.",
           "sbatch job.sh", "sbatch --exclude=NODE job.sh"}}},
    .alert = alert};

}  // namespace gpuopt::findings

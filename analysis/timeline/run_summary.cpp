#include "analysis/timeline/run_summary.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/timeline/devices.hpp"

namespace gpuopt::timeline {
namespace {

constexpr double kSameWork = 0.05;
// No device does the same work this much faster for having company.
constexpr double kMostWeakEfficiency = 1.1;

double ratio(std::uint64_t above, std::uint64_t below) {
  return static_cast<double>(above) / static_cast<double>(below);
}

std::uint64_t whole(double value) {
  return static_cast<std::uint64_t>(std::min(value, 1e19));
}

double threads_launched(const ProcessModel& process) {
  double sum = 0;
  for (const LaunchStats& kernel : process.patterns.launches) {
    for (const auto& [shape, count] : kernel.shapes.entries) {
      auto threads = static_cast<double>(count);
      for (const std::uint32_t side : shape.grid) threads *= std::max(side, 1U);
      for (const std::uint32_t side : shape.block) threads *= std::max(side, 1U);
      sum += threads;
    }
  }
  return sum;
}

bool was_given_memory(const std::vector<DeviceUse>& uses) {
  return std::ranges::any_of(uses, [](auto& use) { return use.device->live_bytes.peak != 0; });
}

}  // namespace

RunSummary summarise(const JobView& job) {
  RunSummary run{.folder = job.state.census.folder,
                 .has_ended = !job.state.running,
                 .duration_ns = minus_or_zero(job.state.as_of_ns, job.state.start_ns),
                 .nodes = std::max<std::size_t>(job.state.nodes.size(), 1)};
  const std::vector<std::vector<DeviceUse>> devices = uses_by_device(job);
  run.devices = static_cast<std::uint64_t>(std::ranges::count_if(devices, was_given_memory));
  double threads = 0;
  for (const ProcessModel* process : job.processes) {
    run.launches += process->totals.counter(protocol::Counter::kLaunches);
    run.peak_bytes = std::max(run.peak_bytes, process->totals.device_bytes.peak);
    if (process->time.step) run.step_ns = std::max(run.step_ns, process->time.step->median_ns);
    threads += threads_launched(*process);
  }
  if (run.devices != 0) run.threads_per_device = whole(threads / static_cast<double>(run.devices));

  // A sum that lacks a device would pass for a low one.
  const std::vector<SensorLog>& sensors = job.state.sensors;
  if (sensors.size() < run.devices) return run;
  if (std::ranges::all_of(sensors, [](auto& log) { return log.mean_watts().has_value(); })) {
    for (const SensorLog& log : sensors)
      run.milliwatts += whole(log.mean_watts().value_or(0) * 1e3);
  }
  if (std::ranges::all_of(sensors, [](auto& log) { return log.millijoules > 0U; })) {
    for (const SensorLog& log : sensors) run.millijoules += log.millijoules.value_or(0);
  }
  return run;
}

std::optional<double> speed_against(const RunSummary& run, const RunSummary& baseline) {
  if (run.step_ns != 0 && baseline.step_ns != 0 && run.devices == baseline.devices)
    return ratio(baseline.step_ns, run.step_ns);
  if (!run.has_ended || !baseline.has_ended || run.duration_ns == 0 || baseline.duration_ns == 0)
    return std::nullopt;
  return ratio(baseline.duration_ns, run.duration_ns);
}

std::optional<Efficiency> efficiency_of(const RunSummary& run, const RunSummary& baseline,
                                        std::optional<Scaling> scaling) {
  const RunSummary& few = run.devices < baseline.devices ? run : baseline;
  const RunSummary& many = run.devices < baseline.devices ? baseline : run;
  if (few.devices == 0 || few.devices == many.devices) return std::nullopt;
  const std::optional<double> speed = speed_against(many, few);
  if (!speed) return std::nullopt;
  const bool looks_weak =
      few.threads_per_device != 0 && *speed <= kMostWeakEfficiency &&
      std::abs(ratio(many.threads_per_device, few.threads_per_device) - 1) <= kSameWork;
  const Scaling kind = scaling.value_or(looks_weak ? Scaling::kWeak : Scaling::kStrong);
  return Efficiency{kind, !scaling,
                    kind == Scaling::kWeak ? *speed : *speed * ratio(few.devices, many.devices)};
}

}  // namespace gpuopt::timeline

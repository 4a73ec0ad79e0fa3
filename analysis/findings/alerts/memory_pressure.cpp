#include "analysis/findings/alerts/alerts.hpp"

namespace gpuopt::findings {
namespace {

using namespace timeline;

void judge(const JobView& job, const std::string& name, Level used, std::uint64_t total,
           Basis basis, Worst& worst) {
  const double limit = share(job.state.alert_limits.memory);
  const auto part = [&](std::uint64_t held) {
    return static_cast<double>(held) / static_cast<double>(total);
  };
  if (total == 0 || part(used.peak) <= limit) return;
  worst.add({.subject = name,
             .evidence = fmt::format("{} had {} of its {} in use, which is over {}.", name,
                                     bytes(used.peak), bytes(total), percent_of(limit)),
             .basis = basis,
             .weight = part(used.peak),
             .holds_now = part(used.now) > limit});
}

std::optional<Finding> alert(const JobView& job) {
  if (job.state.alert_limits.memory == 0) return std::nullopt;
  Worst worst;
  for (const SensorLog& device : job.state.sensors) {
    const Gauge& used = device.memory_bytes;
    judge(job, name_of(device), {used.latest.value_or(0), used.readings.max},
          device.memory_total_bytes, Basis::kSensors, worst);
  }
  if (std::optional<Finding> sensed = worst.take()) return sensed;
  // Without a sensor, or between its readings, one process's own blocks may show it. Managed memory
  // may exceed the device's.
  for (const ProcessModel* process : job.processes) {
    if (process->totals.counter(protocol::Counter::kManagedBytes) != 0) continue;
    for (const DeviceState& device : process->totals.devices) {
      if (device.shares_host_memory) continue;
      judge(job, fmt::format("{} ({})", device.name, name_of(*process, job.state)),
            {process->running() ? device.live_bytes.now : 0, device.live_bytes.peak},
            device.total_bytes, Basis::kRecorded, worst);
    }
  }
  return worst.take();
}

}  // namespace

constinit const Rule kMemoryPressure{
    .name = "memory-pressure",
    .title = "A device's memory is nearly full",
    .reason =
        "A slightly larger batch, some fragmentation or another process then ends the job with an "
        "out-of-memory error, and the work since its last checkpoint is lost.",
    .advice = everywhere({"Leave some room: take smaller batches, or recompute what is now kept. A "
                          "framework that reserves memory up front may hold far more than it uses.",
                          "batch = 256", "batch = 128; accumulate_steps = 2"}),
    .alert = alert};

}  // namespace gpuopt::findings

#include "analysis/timeline/loads.hpp"

#include <algorithm>
#include <set>

namespace gpuopt::timeline {
namespace {

std::optional<LoadTimes> times_of(const TimeModel& time, std::uint32_t index) {
  const auto device = std::ranges::find(time.devices, index, &DeviceTime::device);
  if (device == time.devices.end() || !time.knows_device_time() || time.span_ns() == 0)
    return std::nullopt;
  const std::uint64_t communication_ns = device->collective_ns + device->peer_ns;
  return LoadTimes{time.span_ns(), device->busy_ns,
                   minus_or_zero(device->kernel_ns, device->collective_ns), communication_ns,
                   minus_or_zero(communication_ns, device->hidden_ns)};
}

}  // namespace

std::vector<Load> loads_of(const JobView& job) {
  std::vector<Load> loads;
  std::set<std::int32_t> ranks;
  for (const ProcessModel* process : job.processes) {
    for (std::uint32_t index = 0; index < process->totals.devices.size(); ++index) {
      const Load load{process, &process->totals.devices[index], times_of(process->time, index)};
      if (load.device->live_bytes.peak == 0 && !load.times) continue;
      loads.push_back(load);
      ranks.insert(process->identity.rank);
    }
  }
  // The last process of a rank is the innermost.
  for (auto process = job.processes.rbegin(); process != job.processes.rend(); ++process) {
    const std::int32_t rank = (*process)->identity.rank;
    if (rank >= 0 && ranks.insert(rank).second) loads.push_back({*process});
  }
  std::ranges::stable_sort(loads, {}, [](const Load& load) { return load.process->identity.rank; });
  return loads;
}

double comparable(std::uint64_t time_ns, const LoadTimes& times, std::uint64_t span_ns,
                  bool is_running) {
  const double scale =
      is_running ? static_cast<double>(span_ns) / static_cast<double>(times.span_ns) : 1;
  return static_cast<double>(time_ns) * scale;
}

std::optional<double> imbalance_of(const std::vector<Load>& loads, bool is_running) {
  double sum = 0;
  double most = 0;
  double count = 0;
  for (const Load& load : loads) {
    if (!load.times) continue;
    const double compute = comparable(load.times->compute_ns, *load.times, 1, is_running);
    sum += compute;
    most = std::max(most, compute);
    ++count;
  }
  return count > 1 && sum > 0 ? std::optional(most * count / sum - 1) : std::nullopt;
}

}  // namespace gpuopt::timeline

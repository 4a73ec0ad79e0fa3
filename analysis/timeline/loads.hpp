#pragma once

// What each process of a job has given each of its devices to do.

#include <optional>
#include <vector>

#include "analysis/timeline/job_model.hpp"

namespace gpuopt::timeline {

// Estimated, like all of the devices' times.
struct LoadTimes {
  std::uint64_t span_ns = 0;  // from the process's first call to its last
  std::uint64_t busy_ns = 0;
  std::uint64_t compute_ns = 0;  // in kernels that are no collectives
  std::uint64_t communication_ns = 0;
  std::uint64_t exposed_ns = 0;  // of that, while no other kernel ran
};

struct Load {
  const ProcessModel* process = nullptr;
  const DeviceState* device = nullptr;  // null for a rank that has used none
  std::optional<LoadTimes> times{};
};

// In order of rank. A process that has only counted the devices has none, unless it is a rank.
std::vector<Load> loads_of(const JobView& job);

// The most compute time over the mean, less one. Nothing unless two are known.
std::optional<double> imbalance_of(const std::vector<Load>& loads, bool is_running);

// While a job runs, its processes have been analysed up to different moments, so each one's time is
// scaled to the same span.
double comparable(std::uint64_t time_ns, const LoadTimes& times, std::uint64_t span_ns,
                  bool is_running);

}  // namespace gpuopt::timeline

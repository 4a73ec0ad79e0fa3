#pragma once

// Where a job's time went. An empty optional means unknown.

#include <optional>
#include <string>
#include <vector>

#include "analysis/kernel/profile.hpp"
#include "analysis/timeline/job_model.hpp"

namespace gpuopt::report {

struct DeviceLoad {
  std::string name;
  double kernels_s = 0;
  double transfers_s = 0;
  double busy_s = 0;
  double idle_s = 0;
  std::vector<double> utilisation{};  // from 0 to 1, in each bucket
};

struct Bandwidth {
  std::string_view direction;  // or "set", or "peer"
  bool pageable = false;
  std::uint64_t samples = 0;
  double bytes_per_s = 0;  // within the device, what is read and what is written both count
  std::optional<double> peak_bytes_per_s{};
  bool peak_is_assumed = false;
  bool peak_is_measured = false;
};

struct RegionTime {
  std::string name;
  std::uint64_t count = 0;
  std::uint64_t launches = 0;
  std::optional<double> host_s{};  // of the ranges that have ended
  std::optional<double> device_s{};
};

struct StepPace {
  std::string kernel;
  std::uint64_t count = 0;
  std::uint64_t launches = 0;
  double median_s = 0;
};

struct StreamLoad {
  std::string name;
  std::vector<double> kernels;  // shares of each bucket
  std::vector<double> transfers;
};

struct NamedSlice {
  std::size_t stream = 0;  // a valid index
  bool is_kernel = false;
  std::string name;
  double start_s = 0;
  double end_s = 0;
};

struct SiteMemory {
  std::string site;
  std::vector<std::uint64_t> bytes;
};

// Of the process that launched the most. Times count from the job's start.
struct TimeUse {
  std::int32_t pid = 0;
  std::string_view source;  // of device time; empty when there is none
  bool is_exact = false;
  double start_s = 0;
  double span_s = 0;
  double bucket_s = 0;
  timeline::HostTime host;
  std::vector<DeviceLoad> devices;  // these three are empty without device time
  std::vector<StreamLoad> streams;
  std::vector<NamedSlice> slices;
  std::vector<Bandwidth> bandwidth;
  std::optional<StepPace> step;
  std::vector<RegionTime> regions;  // most host time first
  std::vector<SiteMemory> memory;
  std::vector<kernel::HierarchyRow> hierarchy;  // of the busiest device

  // The host's time between calls, if it had one thread.
  double elsewhere_s() const;
};

// Nothing when no call has been analysed.
std::optional<TimeUse> time_use_of(const timeline::JobView& job);

}  // namespace gpuopt::report

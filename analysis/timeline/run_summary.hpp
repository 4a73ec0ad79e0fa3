#pragma once

// The figures by which two runs are compared. 0 means unknown.

#include <cstdint>
#include <optional>
#include <string>

namespace gpuopt::timeline {

struct JobView;

struct RunSummary {
  std::string folder{};
  bool has_ended = false;
  std::uint64_t duration_ns = 0;
  std::uint64_t nodes = 0;
  std::uint64_t devices = 0;
  std::uint64_t launches = 0;
  std::uint64_t step_ns = 0;             // the median of the slowest process
  std::uint64_t threads_per_device = 0;  // in all launches, as a sign of each device's work
  std::uint64_t peak_bytes = 0;          // of the process that held most
  std::uint64_t milliwatts = 0;          // the mean of each device, summed
  std::uint64_t millijoules = 0;
};

// What stays the same as devices are added: the whole job's work, or each device's.
enum class Scaling : std::uint8_t { kStrong, kWeak };

struct Efficiency {
  Scaling scaling = Scaling::kStrong;
  bool is_assumed = false;
  double share = 0;  // of the ideal gain, for the run with more devices
};

inline constexpr double kGoodEfficiency = 0.85;
inline constexpr double kPoorEfficiency = 0.70;

RunSummary summarise(const JobView& job);

// By their steps if both have some and as many devices, else by their durations once both have
// ended. Above 1 is faster.
std::optional<double> speed_against(const RunSummary& run, const RunSummary& baseline);

// Nothing unless both have ended, and their numbers of devices differ.
std::optional<Efficiency> efficiency_of(const RunSummary& run, const RunSummary& baseline,
                                        std::optional<Scaling> scaling);

}  // namespace gpuopt::timeline

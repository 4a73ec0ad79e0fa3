#pragma once

// What the sensors of one of a job's devices have read. They tell of the whole device, whoever uses
// it. A gauge without readings is a sensor that the device lacks.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/timeline/tally.hpp"

namespace gpuopt::timeline {

struct Gauge {
  Spread readings;
  std::optional<std::uint64_t> latest;

  bool is_known() const { return readings.count != 0; }
  double mean() const {
    return static_cast<double>(readings.sum) / static_cast<double>(readings.count);
  }
  void add(std::optional<std::uint64_t> value) {
    latest = value;
    if (value) readings.add(*value);
  }
};

struct SensorLog {
  std::string host;
  std::string uuid;  // as the job's runtime gives it; empty when it gives none
  std::string pci_address;
  std::string name;
  std::uint64_t span_ns = 0;  // from the first reading to the last
  Gauge utilisation;          // in thousandths
  Gauge lasting_utilisation;  // its mean over AlertLimits::utilisation_for_ns
  Gauge memory_bytes;
  std::uint64_t memory_total_bytes = 0;
  Gauge core_mhz;
  Gauge memory_mhz;
  Gauge millicelsius;
  Gauge milliwatts;
  std::optional<std::uint64_t> millijoules;
  Gauge throttled;  // 1 while it slows itself down, for any reason but its power cap
  std::vector<std::string> throttle_reasons;

  // From the energy where that is known, since it misses nothing between two readings.
  std::optional<double> mean_watts() const {
    if (millijoules > 0U && span_ns != 0)
      return static_cast<double>(*millijoules) * 1e6 / static_cast<double>(span_ns);
    return milliwatts.is_known() ? std::optional(milliwatts.mean() / 1000) : std::nullopt;
  }
};

}  // namespace gpuopt::timeline

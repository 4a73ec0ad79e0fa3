#pragma once

// The rules that judge a whole job against a limit, and what they share. A new one is a file, and a
// line here and in alerts.cpp.

#include <fmt/format.h>

#include <functional>

#include "analysis/findings/finding.hpp"
#include "analysis/timeline/clock.hpp"
#include "analysis/timeline/units.hpp"

namespace gpuopt::findings {

extern const Rule kLowUtilization, kMemoryPressure, kThermal, kPower, kCommunicationBound,
    kStraggler, kPoorScaling;

std::span<const Rule* const> alert_rules();

// For advice that does not depend on the platform.
constexpr std::array<Advice, 4> everywhere(Advice advice) {
  return {advice, advice, advice, advice};
}

inline double share(std::uint64_t thousandths) {
  return static_cast<double>(thousandths) / 1000;
}
std::string percent_of(double share);
std::string name_of(const timeline::SensorLog& device);  // "NVIDIA H100 (0000:3b:00.0 on node7)"
std::string name_of(const timeline::ProcessModel& process, const timeline::JobState& job);

// Keeps the worst of several devices' findings, by weight, but one that holds now comes first.
class Worst {
 public:
  void add(Finding finding);
  std::optional<Finding> take();

 private:
  std::optional<Finding> worst_;
  std::uint64_t count_ = 0;
};

}  // namespace gpuopt::findings

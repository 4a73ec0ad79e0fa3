#pragma once

#include <array>

#include "analysis/replay/window.hpp"
#include "analysis/timeline/by_number.hpp"

namespace gpuopt::replay {

// Adds samples and reconstructed windows up into a TimeModel's totals.
class Accounts {
 public:
  explicit Accounts(timeline::TimeModel& time) : time_(time) {}

  void add(const protocol::DeviceTimeRecord& sample, std::uint32_t kernel);
  void add(const Window& window);

 private:
  timeline::KernelTime& kernel_row(std::uint32_t kernel, bool graph);

  timeline::TimeModel& time_;
  // From 1; the second is of graphs.
  std::array<timeline::ByNumber<std::uint32_t>, 2> kernel_rows_;
};

inline timeline::DeviceTime& device_row(timeline::TimeModel& time, std::uint32_t device) {
  const auto found = std::ranges::find(time.devices, device, &timeline::DeviceTime::device);
  return found != time.devices.end() ? *found
                                     : time.devices.emplace_back(timeline::DeviceTime{device});
}

}  // namespace gpuopt::replay

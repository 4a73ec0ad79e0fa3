#pragma once

#include <deque>

#include "analysis/hardware/card.hpp"
#include "analysis/timeline/sensor_log.hpp"

namespace gpuopt::hardware {

// Adds one card's readings up into its log.
class Logger {
 public:
  Logger(timeline::SensorLog log, std::uint64_t lasting_ns)
      : log_(std::move(log)), lasting_ns_(lasting_ns) {}

  void add(const Reading& reading, std::uint64_t now_ns);
  const timeline::SensorLog& log() const { return log_; }

 private:
  void add_utilisation(std::optional<std::uint64_t> thousandths, std::uint64_t now_ns);
  // Gives the mean power since the last reading that told of energy.
  std::optional<double> add_energy(const Reading& reading, std::uint64_t now_ns);

  timeline::SensorLog log_;
  std::uint64_t lasting_ns_;
  std::optional<std::uint64_t> first_ns_;
  std::deque<std::pair<std::uint64_t, std::uint64_t>> recent_;  // times and utilisations
  std::uint64_t recent_sum_ = 0;
  Reading powered_;
  std::uint64_t powered_ns_ = 0;
  double joules_ = 0;
};

}  // namespace gpuopt::hardware

#pragma once

#include <span>

#include "analysis/hardware/card.hpp"

namespace gpuopt::hardware {

// From the device's own counter, unless it has none or that was reset.
std::optional<double> joules_between(const Reading& from, const Reading& to, double seconds);

struct Consumption {
  std::optional<double> joules{};
  std::optional<double> peak_celsius{};
};

// What whole devices use over a stretch of time, whoever uses them.
class Meter {
 public:
  explicit Meter(std::span<const Card> cards) : cards_(cards), totals_(cards.size()) {}

  // The first call begins the stretch, and the last one ends it.
  void sample(double now_s);
  // A figure is missing unless each of the devices gave it in every sample.
  Consumption of(const std::vector<std::string>& uuids) const;

 private:
  struct Total {
    Reading last;
    Consumption used;
  };

  std::span<const Card> cards_;
  std::vector<Total> totals_;
  std::optional<double> last_s_;
};

}  // namespace gpuopt::hardware

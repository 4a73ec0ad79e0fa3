#include "analysis/hardware/logger.hpp"

#include <cmath>
#include <utility>

#include "analysis/hardware/meter.hpp"
#include "analysis/timeline/clock.hpp"

namespace gpuopt::hardware {
namespace {

std::optional<std::uint64_t> whole(std::optional<double> value, double scale = 1) {
  if (!value || !(*value >= 0 && *value * scale < 1e18)) return std::nullopt;
  return std::llround(*value * scale);
}

}  // namespace

// A mean, because a device that waits for its input is by turns idle and full.
void Logger::add_utilisation(std::optional<std::uint64_t> thousandths, std::uint64_t now_ns) {
  log_.utilisation.add(thousandths);
  log_.lasting_utilisation.latest.reset();
  if (!thousandths) return;
  recent_.emplace_back(now_ns, *thousandths);
  recent_sum_ += *thousandths;
  while (recent_.size() > 1 && now_ns - recent_[1].first >= lasting_ns_) {
    recent_sum_ -= recent_.front().second;
    recent_.pop_front();
  }
  if (now_ns - recent_.front().first >= lasting_ns_)
    log_.lasting_utilisation.add(recent_sum_ / recent_.size());
}

std::optional<double> Logger::add_energy(const Reading& reading, std::uint64_t now_ns) {
  if (!reading.joules && !reading.watts) return std::nullopt;
  const double seconds = timeline::to_seconds(now_ns - std::exchange(powered_ns_, now_ns));
  const auto joules = joules_between(std::exchange(powered_, reading), reading, seconds);
  if (!joules || seconds == 0) return std::nullopt;
  joules_ += *joules;
  log_.millijoules = whole(joules_, 1e3);
  return *joules / seconds;
}

void Logger::add(const Reading& reading, std::uint64_t now_ns) {
  first_ns_ = first_ns_.value_or(now_ns);
  log_.span_ns = now_ns - *first_ns_;
  add_utilisation(whole(reading.utilisation, 1e3), now_ns);
  log_.memory_bytes.add(whole(reading.memory_bytes));
  log_.core_mhz.add(whole(reading.core_mhz));
  log_.memory_mhz.add(whole(reading.memory_mhz));
  log_.millicelsius.add(whole(reading.celsius, 1e3));
  const std::optional<double> mean_watts = add_energy(reading, now_ns);
  log_.milliwatts.add(whole(reading.watts ? reading.watts : mean_watts, 1e3));
  log_.throttled.latest.reset();
  if (!reading.throttle_reasons) return;
  std::vector<std::string>& seen = log_.throttle_reasons;
  bool is_throttled = false;
  for (const std::string& reason : *reading.throttle_reasons) {
    is_throttled |= reason != kPowerCap;
    if (std::ranges::find(seen, reason) == seen.end()) seen.push_back(reason);
  }
  log_.throttled.add(is_throttled ? 1 : 0);
}

}  // namespace gpuopt::hardware

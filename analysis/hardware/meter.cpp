#include "analysis/hardware/meter.hpp"

#include <algorithm>

namespace gpuopt::hardware {
namespace {

void add(const Consumption& more, Consumption& sum) {
  sum.joules = sum.joules && more.joules ? std::optional(*sum.joules + *more.joules) : std::nullopt;
  sum.peak_celsius = sum.peak_celsius && more.peak_celsius
                         ? std::max(sum.peak_celsius, more.peak_celsius)
                         : std::nullopt;
}

}  // namespace

std::optional<double> joules_between(const Reading& from, const Reading& to, double seconds) {
  if (from.joules && to.joules && *to.joules >= *from.joules) return *to.joules - *from.joules;
  if (from.watts && to.watts) return (*from.watts + *to.watts) / 2 * seconds;
  return std::nullopt;
}

void Meter::sample(double now_s) {
  for (std::size_t i = 0; i < cards_.size(); ++i) {
    Total& total = totals_[i];
    const Reading reading = cards_[i].read();
    if (last_s_) {
      add({joules_between(total.last, reading, now_s - *last_s_), reading.celsius}, total.used);
    } else {
      total.used = {0, reading.celsius};
    }
    total.last = reading;
  }
  last_s_ = now_s;
}

Consumption Meter::of(const std::vector<std::string>& uuids) const {
  std::optional<Consumption> sum;
  for (const std::string& uuid : uuids) {
    const auto found = std::ranges::find(cards_, uuid, &Card::uuid);
    if (found == cards_.end()) return {};
    const Consumption& used = totals_[static_cast<std::size_t>(found - cards_.begin())].used;
    if (sum) {
      add(used, *sum);
    } else {
      sum = used;
    }
  }
  // A counter moves some ten times a second, and a shorter stretch may miss every step.
  if (sum && sum->joules == 0) sum->joules.reset();
  return sum.value_or(Consumption());
}

}  // namespace gpuopt::hardware

#include "interpose/record/clock.hpp"

#include <atomic>
#include <utility>

namespace gpuopt::record {
namespace {

constinit std::atomic<bool> counter_is_allowed = false;

// A reading that took longer was interrupted, and ties the counter to no one moment.
constexpr std::uint64_t kMostReadingTicks = 500;
constexpr std::uint64_t kPaceSpanNs = 2'000'000;

}  // namespace

void ThreadClock::allow_counter() {
  counter_is_allowed.store(read_counter() != 0, std::memory_order_relaxed);
}

std::uint64_t ThreadClock::take_anchor() {
  if (!counter_is_allowed.load(std::memory_order_relaxed)) return system_ns();
  const std::uint64_t before = read_counter();
  const std::uint64_t time_ns = system_ns();
  const std::uint64_t after = read_counter();
  if (after - before > kMostReadingTicks) return time_ns;
  anchor_ = {after, time_ns};
  if (time_ns - pace_start_.ns >= kPaceSpanNs) measure_pace();
  return time_ns;
}

// The counter is trusted while two spans in a row agree to a thousandth.
void ThreadClock::measure_pace() {
  const Reading start = std::exchange(pace_start_, anchor_);
  const double tick_ns =
      static_cast<double>(anchor_.ns - start.ns) / static_cast<double>(anchor_.ticks - start.ticks);
  const bool is_plausible = tick_ns > 0.01 && tick_ns < 100;
  const std::uint64_t before =
      std::exchange(tick_length_, is_plausible ? static_cast<std::uint64_t>(tick_ns * 0x1p32) : 0);
  const bool is_steady =
      std::max(before, tick_length_) - std::min(before, tick_length_) < tick_length_ / 1000;
  span_ticks_ = is_steady ? (kSpanNs << kFractionBits) / tick_length_ : 0;
}

}  // namespace gpuopt::record

#pragma once

#include <cstdint>
#include <ctime>

namespace gpuopt::timeline {

inline std::uint64_t nanoseconds(const timespec& time) {
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 +
         static_cast<std::uint64_t>(time.tv_nsec);
}

inline std::uint64_t now_ns(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return nanoseconds(time);
}

constexpr double to_seconds(std::uint64_t ns) {
  return static_cast<double>(ns) / 1e9;
}

}  // namespace gpuopt::timeline

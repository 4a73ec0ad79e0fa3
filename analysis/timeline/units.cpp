#include "analysis/timeline/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace gpuopt::timeline {
namespace {

std::string three_digits(double value, std::string_view unit) {
  const int decimals = value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", value, decimals, unit);
}

}  // namespace

std::string number(std::uint64_t value) {
  std::string text = std::to_string(value);
  for (std::size_t at = text.size(); at > 3;) text.insert(at -= 3, 1, ',');
  return text;
}

std::string counted(std::uint64_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", singular);
  if (plural.empty()) return fmt::format("{} {}s", number(count), singular);
  return fmt::format("{} {}", number(count), plural);
}

std::string bytes(std::uint64_t value) {
  if (value < 1024) return fmt::format("{} B", value);
  constexpr std::string_view kUnits[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double scaled = static_cast<double>(value) / 1024;
  std::size_t unit = 0;
  for (; scaled >= 1024; scaled /= 1024) ++unit;
  if (scaled == std::floor(scaled)) return fmt::format("{:.0f} {}", scaled, kUnits[unit]);
  return three_digits(scaled, kUnits[unit]);
}

std::string duration(double seconds) {
  if (seconds < 1e-3) return three_digits(seconds * 1e6, "us");
  if (seconds < 1) return three_digits(seconds * 1e3, "ms");
  if (seconds < 120) return three_digits(seconds, "s");
  const auto whole = static_cast<std::uint64_t>(seconds);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole % 3600 / 60);
}

std::string rough_duration(double seconds) {
  if (seconds < 120) return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 1 : 0);
  return seconds < 3600 ? fmt::format("{:.0f} min", seconds / 60) : duration(seconds);
}

std::string percent(std::uint64_t part, std::uint64_t whole) {
  if (part == 0) return "0%";
  if (part >= whole) return "100%";
  const double share = 100 * static_cast<double>(part) / static_cast<double>(whole);
  return fmt::format("{:.1f}%", std::clamp(share, 0.1, 99.9));
}

std::string rate(double bytes_per_s) {
  return bytes_per_s < 1e9 ? three_digits(bytes_per_s / 1e6, "MB/s")
                           : three_digits(bytes_per_s / 1e9, "GB/s");
}

std::string energy(double joules) {
  if (joules >= 3.6e5) return fmt::format("{:.2f} kWh", joules / 3.6e6);
  return joules >= 999.5 ? fmt::format("{:.3g} kJ", joules / 1e3) : fmt::format("{:.3g} J", joules);
}

std::string flops(double per_s) {
  return per_s >= 999.5e9 ? fmt::format("{:.1f} TFLOP/s", per_s / 1e12)
                          : fmt::format("{:.3g} GFLOP/s", per_s / 1e9);
}

}  // namespace gpuopt::timeline

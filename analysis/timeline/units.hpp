#pragma once

// Figures as people read them.

#include <cstdint>
#include <string>
#include <string_view>

namespace gpuopt::timeline {

std::string number(std::uint64_t value);  // "12,345"
// "1 copy", "2 copies"; the plural defaults to the singular and an s.
std::string counted(std::uint64_t count, std::string_view singular, std::string_view plural = {});
std::string bytes(std::uint64_t value);  // "1.50 MiB"
std::string duration(double seconds);    // "12.3 ms", "2 h 5 min"
// For estimates: "0.4 s", "30 s", "12 min"
std::string rough_duration(double seconds);
// Never rounded to 0% or 100% unless it is that.
std::string percent(std::uint64_t part, std::uint64_t whole);
std::string energy(double joules);     // "12.3 kJ", "1.50 kWh"
std::string flops(double per_s);       // "19.5 TFLOP/s"
std::string rate(double bytes_per_s);  // "12.3 GB/s"

}  // namespace gpuopt::timeline

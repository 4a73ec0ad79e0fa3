#pragma once

// Figures and names as people read them.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/report/report_model.hpp"
#include "analysis/timeline/units.hpp"

namespace gpuopt::report {

inline constexpr std::string_view kBasis =
    "Counts, sizes and the host's times are measured. The device's times are estimated from "
    "samples, or measured by CUPTI. Sites of launches, copies and waits are sampled. Each saving "
    "is estimated by replaying the timeline without that one fault, so savings do not add up. The "
    "next save and the steps at risk are estimated.";

using timeline::bytes;
using timeline::counted;
using timeline::duration;
using timeline::number;
using timeline::percent;
using timeline::rough_duration;

std::string bytes(const Peak& peak);  // "at most 1.50 MiB" when it is a bound
std::string if_known(const std::optional<double>& seconds);
std::string calendar_time(std::uint64_t unix_ns);  // ISO 8601, in UTC
// Of a grid or a block: "256", "16x16"
std::string extent(std::uint64_t x, std::uint64_t y, std::uint64_t z);

// Quoted as for a shell.
std::string command_line(const std::vector<std::string>& arguments);
// Names and paths are the program's, and must not be able to steer a terminal.
std::string printable(std::string_view text);
std::string shortened(std::string_view text, std::size_t max_bytes);
// "void a::B::f<int>(int)" gives "B::f".
std::string short_name(std::string_view function);

const char* state_name(timeline::EndKind kind);
std::string describe(const timeline::Ending& ending);  // "exited with status 0"
std::string describe(const timeline::Frame& frame);    // "main (train.cu:12)"
std::string describe_site(const AllocationPattern& pattern);
std::string describe_kernel(const LaunchPattern& pattern);

// Clauses that the summary and the full views share.
std::string headline(const Report& report);
std::string describe_pool(const Report& report);
std::string describe_overlap(const Report& report);

}  // namespace gpuopt::report

#pragma once

#include "analysis/report/sections.hpp"

namespace gpuopt::report {

// "node1", "node1 and node2", or "node1 and 7 more nodes"
std::string describe_hosts(const Report& report);

// Each is empty where there is nothing to show.
Section comparison_section(const Report& report);
Section ranks_section(const Report& report);
Section communication_section(const Report& report);
Section sensors_section(const Report& report);
Section alerts_section(const Report& report);

}  // namespace gpuopt::report

#pragma once

#include <vector>

#include "analysis/findings/finding.hpp"

namespace gpuopt::findings {

// Every rule on every process. Processes that share a fault share a finding, with the figures of
// the one that it costs most. Growing leaks come first, then time saved, memory saved, the
// rest, and the alerts.
std::vector<Finding> find_and_rank(const timeline::JobView& job);

}  // namespace gpuopt::findings

#pragma once

#include <string>

#include "analysis/report/report_model.hpp"

namespace gpuopt::report {

struct MetricsSource {
  std::string job;  // the name of its folder
  std::string user;
  std::string node;  // tells the watchers of one job apart
  std::uint64_t unix_ns = 0;
};

// In Prometheus's text format. A figure that is not known has no sample. whole_job is null on every
// node but one, so that sums over nodes count each job once.
std::string render_metrics(const MetricsSource& source, const Report& node,
                           const Report* whole_job);

}  // namespace gpuopt::report

#pragma once

#include <optional>
#include <string>

#include "analysis/report/explanation.hpp"
#include "analysis/timeline/run_summary.hpp"

namespace gpuopt::command {

struct ReportOptions {
  std::string job;
  std::string format = "text";  // or json, html or perfetto
  report::Explanation explanation;
  std::optional<std::string> baseline;  // another JOB
  std::optional<timeline::Scaling> scaling;
};

void show_report(const ReportOptions& options);

}  // namespace gpuopt::command

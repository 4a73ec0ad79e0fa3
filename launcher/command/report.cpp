#include "launcher/command/report.hpp"

#include <unistd.h>

#include <stdexcept>

#include "analysis/report/saved_job.hpp"
#include "launcher/command/find_job.hpp"
#include "launcher/command/output.hpp"
#include "launcher/command/terminal.hpp"
#include "launcher/nodes/liveness.hpp"

namespace gpuopt::command {

void show_report(const ReportOptions& options) {
  using report::Format;
  const std::string& format = options.format;
  const std::string folder = find_job_folder(options.job);
  const bool watcher_is_gone = nodes::watcher_is_gone(folder);
  if (format == "perfetto") {
    if (options.baseline) throw std::runtime_error("a trace cannot show a baseline");
    if (isatty(STDOUT_FILENO) != 0) {
      throw std::runtime_error("a trace is binary; send it to a file, as in '> job.pftrace'");
    }
    report::write_saved_trace(folder, watcher_is_gone,
                              [](std::string_view bytes) { print(std::string(bytes)); });
    return;
  }
  const Format chosen = format == "json"   ? Format::kJson
                        : format == "html" ? Format::kHtml
                                           : Format::kText;
  report::Baseline baseline{std::nullopt, options.scaling};
  if (options.baseline)
    baseline.run = report::summarise_saved_job(find_job_folder(*options.baseline));
  print(report::render_saved_job(folder, chosen, watcher_is_gone, colour_of_stdout(),
                                 options.explanation, baseline));
}

}  // namespace gpuopt::command

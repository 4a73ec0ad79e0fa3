#pragma once

// What `gpuopt report` prints (CMake target gpuopt_report).

#include <string>

#include "analysis/report/colour.hpp"
#include "analysis/report/perfetto_writer.hpp"
#include "analysis/report/report_model.hpp"
#include "analysis/timeline/recording.hpp"

namespace gpuopt::report {

enum class Format { kText, kJson, kHtml };

// From a damaged recording it is marked incomplete, and its verdict is never safe.
Report build_saved_report(const timeline::LoadedJob& job);

// To set a job beside another. Throws as render_saved_job does.
timeline::RunSummary summarise_saved_job(const std::string& folder);

struct Baseline {
  std::optional<timeline::RunSummary> run;  // in place of the one that the job was given
  std::optional<timeline::Scaling> scaling;
};

// Rebuilds the report from the recording in a job's folder, which may still be growing, cut short
// or damaged. Throws std::runtime_error, with a message for the user, when the folder has no
// recording, or one of which nothing can be read, or one of a newer version.
// An unfinished recording whose watcher is gone is reported as incomplete.
std::string render_saved_job(const std::string& folder, Format format, bool watcher_is_gone = false,
                             Colour colour = Colour::kOff, const Explanation& explanation = {},
                             const Baseline& baseline = {});

// The same for a Perfetto trace, which is streamed.
void write_saved_trace(const std::string& folder, bool watcher_is_gone, const ByteSink& sink);

}  // namespace gpuopt::report

#pragma once

#include <string>
#include <vector>

#include "analysis/report/perfetto_writer.hpp"
#include "analysis/timeline/recording.hpp"

namespace gpuopt::report {

// Streams the job's events as a trace for ui.perfetto.dev. gaps says why it is not complete.
void write_perfetto(const std::string& folder, const timeline::SavedJob& job,
                    const std::vector<std::string>& gaps, const ByteSink& sink);

}  // namespace gpuopt::report

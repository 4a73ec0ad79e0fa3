#include "launcher/watcher/outreach.hpp"

#include <filesystem>
#include <utility>

#include "analysis/report/saved_job.hpp"
#include "analysis/timeline/names.hpp"
#include "analysis/timeline/proc_files.hpp"

namespace gpuopt::watcher {

using protocol::LogLevel;

std::string path_from(std::string_view setting, const std::string& start_folder) {
  if (setting.empty()) return {};
  const char* home = std::getenv("HOME");
  if (setting.starts_with("~/") && home != nullptr) return home + std::string(setting.substr(1));
  return std::filesystem::path(start_folder) / setting;
}

Outreach::Outreach(const protocol::Options& options, const std::string& start_folder,
                   const JobFolder& folder, JobLog& log, report::JobRecorder& recorder,
                   const Orders::Outline& outline)
    : folder_(folder),
      log_(log),
      recorder_(recorder),
      outline_(outline),
      peers_(folder),
      orders_(folder, outline) {
  if (!options.metrics_dir.empty()) {
    const std::string own = timeline::own_host() + '-' + std::to_string(getpid());
    metrics_.emplace(
        path_from(options.metrics_dir, start_folder),
        folder.path().empty() ? own : std::string(timeline::file_name(folder.job_path())),
        folder.node_name().empty() ? timeline::own_host() : folder.node_name());
  }
  if (options.baseline.empty() || !folder.node_name().empty()) return;
  // The link to the latest job has just been turned to this one.
  const std::string baseline = folder.as_before(path_from(options.baseline, start_folder));
  baseline_ = std::async(report::summarise_saved_job, baseline);
}

void Outreach::take_baseline() {
  try {
    recorder_.set_baseline(baseline_.get());
  } catch (const std::runtime_error& error) {
    log_.write(LogLevel::kWarning, 0, std::string("there is no baseline: ") + error.what());
  }
}

void Outreach::write_metrics(MetricsFile& file) {
  const report::Report node = report::build_report(outline_(false).view());
  try {
    file.write(node, has_peers() ? peers_.merged() : &node);
  } catch (const std::system_error& error) {
    if (std::exchange(metrics_have_failed_, true)) return;
    log_.write(LogLevel::kWarning, 0, std::string("there are no metrics: ") + error.what());
  }
}

void Outreach::advance() {
  if (baseline_.valid() && baseline_.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
    take_baseline();
  peers_.advance();
  recorder_.set_clock_offset(peers_.clock_offset_ns());
  orders_.serve(has_peers());
  if (metrics_ && metrics_->is_due()) write_metrics(*metrics_);
}

void Outreach::prepare_finish() {
  if (baseline_.valid()) take_baseline();
  metrics_.reset();
  orders_.finish();
  peers_.look_for_them();
  peers_.observe_first_node();
  recorder_.set_clock_offset(peers_.clock_offset_ns());
}

// A node may have joined since the last look.
std::string Outreach::finish() {
  peers_.look_for_them();
  if (has_peers()) return peers_.finish();
  if (!folder_.path().empty() && !nodes::awaits_ranks(recorder_.launch()))
    folder_.claim().release();
  return {};
}

}  // namespace gpuopt::watcher

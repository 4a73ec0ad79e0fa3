#pragma once

#include <future>
#include <optional>

#include "analysis/report/job_recorder.hpp"
#include "launcher/watcher/job_log.hpp"
#include "launcher/watcher/metrics_file.hpp"
#include "launcher/watcher/orders.hpp"
#include "launcher/watcher/peers.hpp"

namespace gpuopt::watcher {

// A path from a setting, as the job's first process would have read it. Empty stays empty.
std::string path_from(std::string_view setting, const std::string& start_folder);

// All that a watcher does beyond its own processes: other nodes, requests, metrics and the
// baseline.
class Outreach {
 public:
  Outreach(const protocol::Options& options, const std::string& start_folder,
           const JobFolder& folder, JobLog& log, report::JobRecorder& recorder,
           const Orders::Outline& outline);

  // Then no node's own report is the job's.
  bool has_peers() const { return peers_.exist(); }
  void look_for_peers() { peers_.look_for_them(); }

  // Call each time that the job's events have been drained.
  void advance();
  // Call before the state becomes final, and after it. The second gives the summary of a job that
  // has several nodes, on the one that is to print it.
  void prepare_finish();
  std::string finish();

 private:
  void take_baseline();
  void write_metrics(MetricsFile& file);

  const JobFolder& folder_;
  JobLog& log_;
  report::JobRecorder& recorder_;
  Orders::Outline outline_;
  Peers peers_;
  Orders orders_;
  std::optional<MetricsFile> metrics_;
  bool metrics_have_failed_ = false;
  std::future<timeline::RunSummary> baseline_;
};

}  // namespace gpuopt::watcher

#pragma once

#include <string>

#include "analysis/report/prometheus_view.hpp"

namespace gpuopt::watcher {

// One watcher's textfile for node_exporter.
class MetricsFile {
 public:
  // Removes the files of this user's watchers on this machine that were killed.
  MetricsFile(const std::string& folder, std::string job, std::string node);
  ~MetricsFile();
  MetricsFile(const MetricsFile&) = delete;
  MetricsFile& operator=(const MetricsFile&) = delete;

  bool is_due() const;
  // Throws std::system_error, with a message for the user.
  void write(const report::Report& node, const report::Report* whole_job);

 private:
  std::string path_;
  report::MetricsSource source_;
  std::uint64_t next_ns_ = 0;
};

}  // namespace gpuopt::watcher

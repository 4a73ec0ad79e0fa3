#pragma once

// The watcher's way into the analysis (CMake target gpuopt_report).

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <span>
#include <string>

#include "analysis/timeline/job_model.hpp"

namespace gpuopt::report {

using LogHandler = std::function<void(protocol::LogLevel level, pid_t pid, std::string text)>;

struct RecorderSettings {
  std::string folder;  // absolute, and already created; empty when the job has none
  protocol::Mode mode = protocol::Mode::kSafe;  // reported until a process has a segment
  std::uint64_t record_limit = protocol::Options{}.record_limit;
  // Called at most once, with a sentence, when the folder cannot be written. The job is still
  // followed in memory, and summary() still works.
  std::function<void(const std::string& message)> on_write_failure;
  std::string checkpoint_patterns{};
  std::string start_folder{};
  std::uint64_t sensor_period_ns = 0;
  protocol::AlertLimits alert_limits{};
  std::string profiles_folder{};
  std::function<void(const std::string& message)> on_warning = nullptr;
  LogHandler on_log = nullptr;  // for the lines among the records
};

// Keeps the model of one job, its recording and its reports. For use by one thread.
// Neither bad records nor a failing disk make it throw.
class JobRecorder {
 public:
  using ProcessId = std::uint64_t;

  explicit JobRecorder(RecorderSettings settings);
  ~JobRecorder();
  JobRecorder(const JobRecorder&) = delete;
  JobRecorder& operator=(const JobRecorder&) = delete;

  // Cheap: a process that is no root leaves nothing on disk until it makes a GPU call or writes a
  // file that may be a checkpoint.
  ProcessId add_process(timeline::Identity identity);
  // For a root that was added without a segment and now has one. Call it before add_records.
  void update_process(ProcessId process, timeline::Identity identity);

  // Whole records, back to back, as they lie in one lane's ring, padding included; any alignment.
  // They are not trusted, and are copied before they are read, so they may be in shared memory.
  // Log records are skipped. A bad length discards the rest and marks the report incomplete.
  // thread is that lane's number. Lane 0 is shared by the threads that got none.
  void add_records(ProcessId process, std::span<const std::byte> records, std::uint32_t thread = 0);
  // Replaces the previous one. Give one before each flush, report and ending.
  void set_snapshot(ProcessId process, timeline::Snapshot snapshot);
  // Later calls with this id are ignored.
  void end_process(ProcessId process, timeline::Ending ending);

  void set_census(timeline::Census census);
  void note_launch(const timeline::Launch& launch);
  void set_clock_offset(std::int64_t offset_ns);
  void set_baseline(timeline::RunSummary baseline);
  const timeline::Launch& launch() const;

  // Inspects the files written since the last call. Meant to be called after each round of records.
  void check_files();
  // The path of the first checkpoint recognised; empty until then.
  const std::string& first_checkpoint() const;
  const std::set<std::string>& logs() const;
  // It has given a GPU work, or written a checkpoint.
  bool is_worker(ProcessId process) const;
  // The job at this moment, with all that its kill impact and its alerts need. Nothing is written.
  timeline::SavedJob outline(bool thorough);

  // Puts what has been added into the recording. Meant to be called about once a second.
  void flush(bool final = false);
  // Flushes, then replaces report.json and report.html atomically. False when that failed.
  bool write_report(bool final);
  // The lines for stderr, each ending in a newline. Call it after write_report.
  std::string summary();
  // Whether any process has made a GPU call, by the latest snapshots.
  bool saw_gpu_calls() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpuopt::report

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>

#include "analysis/timeline/checkpoint_state.hpp"
#include "launcher/command/job_control.hpp"
#include "launcher/command/kill.hpp"
#include "launcher/command/progress.hpp"

namespace gpuopt::command {

// Takes a job from its first SIGTERM to its end.
class Shutdown {
 public:
  // on_all_told, unless empty, is called once no process is held back from SIGTERM any more.
  Shutdown(JobControl& job, const KillOptions& options, std::function<void()> on_all_told)
      : job_(job), options_(options), on_all_told_(std::move(on_all_told)) {}

  void begin(JobControl::Processes processes);
  // False when it gives up, having said why.
  bool await_end(std::uint64_t deadline_ns, Progress& progress);
  // No worker could act on SIGTERM, so none has begun a save since.
  bool was_abrupt() const { return was_abrupt_; }
  bool was_escalated() const { return killed_ns_ != 0; }

 private:
  void terminate(const JobControl::Processes& processes);
  void escalate();
  bool must_spare_save();
  bool may_hide_workers() const;

  JobControl& job_;
  const KillOptions& options_;
  std::function<void()> on_all_told_;
  std::set<std::tuple<std::string, pid_t, std::uint64_t>> terminated_;  // with the node's name
  bool was_abrupt_ = false;
  bool is_holding_back_ = false;
  std::uint64_t begun_ns_ = 0;
  std::uint64_t last_seen_ns_ = 0;
  std::uint64_t killed_ns_ = 0;
  std::optional<timeline::FileStamp> save_stamp_;
  std::uint64_t save_changed_ns_ = 0;
};

}  // namespace gpuopt::command

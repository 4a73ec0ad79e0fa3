#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "launcher/command/job_status.hpp"
#include "launcher/nodes/requests.hpp"
#include "launcher/processes/signals.hpp"

namespace gpuopt::command {

inline constexpr std::chrono::milliseconds kPollPeriod{50};

// Keeps track of a job's processes while they are being ended, also once its watcher has gone.
// Those of a job that is not here are its watchers' to find and to signal.
class JobControl {
 public:
  using Processes = std::vector<timeline::LivingProcess>;

  explicit JobControl(JobStatus status);

  const JobStatus& status() const { return status_; }
  void refresh(Depth depth);
  // Some of its processes cannot be listed, and may well run.
  bool is_cut_off() const { return !status_.is_here && status_.contact == Contact::kSilent; }

  // Those that are alive now and that this user may signal, parents first.
  const Processes& find_processes();
  // Those that the last search had to leave out, because they are another user's.
  const Processes& foreign_processes() const { return foreign_; }

  // Does the slow part of the next freeze now: it can take longer than the gap between two saves.
  void prepare_freeze();
  // Stops every process, drains the job's events, refreshes the status, and calls act. Whatever
  // happens, the processes then run again. False, without a call, if one did not stop in time.
  bool while_frozen(const std::function<void(const Processes&)>& act);

  void signal(nodes::Order order, const Processes& processes);

 private:
  bool while_nodes_are_frozen(const std::function<void(const Processes&)>& act);

  JobStatus status_;
  Processes own_;
  Processes foreign_;
  std::unique_ptr<processes::Freeze> prepared_;
};

}  // namespace gpuopt::command

#pragma once

// A job as it is now: from its watcher, or failing that from its recording and its files.
// Failures throw std::runtime_error, with a message for the user.

#include <string>

#include "analysis/report/status_view.hpp"
#include "launcher/command/questions.hpp"

namespace gpuopt::command {

enum class Contact {
  kLive,    // the watcher answered
  kSilent,  // it lives, and did not: a slow disk can hold it up
  kGone,
};

struct JobStatus : report::Status {
  Contact contact = Contact::kGone;
  bool is_here = false;  // all of its pids mean the same to this process; else its watchers act
  bool lacks_job_state = false;  // so its processes cannot be found
  bool is_named_by_slurm_id = false;

  bool is_live() const { return contact == Contact::kLive; }
  const checkpoint::KillImpact& impact() const { return report.kill_impact; }
  // Null unless one is known to be under way.
  const timeline::UnfinishedSave* running_save() const {
    const auto& save = impact().saves.unfinished;
    return is_live() && save && !save->interrupted ? &*save : nullptr;
  }
};

// The whole job that one watcher has answered for.
JobStatus from_answer(const timeline::SavedJob& job, Depth depth = Depth::kThorough);

// For a JOB argument. A number means the job that holds that process now, else the Slurm job, else
// a job that has ended.
JobStatus find_status(const std::string& job);
// The same, but a recording that has lost its job's state will do.
JobStatus find_status_to_show(const std::string& job);

// The same job, a moment later.
JobStatus ask_again(const JobStatus& earlier, Depth depth);

}  // namespace gpuopt::command

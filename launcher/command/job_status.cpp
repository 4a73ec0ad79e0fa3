#include "launcher/command/job_status.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <thread>

#include "analysis/checkpoint/recheck.hpp"
#include "analysis/cluster/node_folders.hpp"
#include "analysis/report/saved_job.hpp"
#include "analysis/timeline/proc_files.hpp"
#include "analysis/timeline/recording.hpp"
#include "launcher/command/find_job.hpp"
#include "launcher/command/node_status.hpp"
#include "launcher/command/slurm.hpp"
#include "launcher/nodes/liveness.hpp"
#include "launcher/processes/census.hpp"

namespace gpuopt::command {
namespace {

using timeline::Census;

// A watcher stops listening a moment before it has written its last report.
void await_last_report(const std::string& folder) {
  for (int tries = 0; tries < 300 && !nodes::watcher_is_gone(folder); ++tries) {
    if (timeline::Recording(folder).load_state().final) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

JobStatus from_recording(const std::string& folder, bool watcher_is_silent) {
  const timeline::Recording recording(folder);
  timeline::LoadedJob job = recording.load();
  const bool is_here =
      !job.lacks_job_state && job.state.census.pid_space == timeline::own_pid_space();
  if (is_here && !watcher_is_silent && !job.state.final) {
    await_last_report(folder);
    job = recording.load();
  }
  checkpoint::recheck(job.state.checkpoints);
  // Only "safe" is worth reading every event for.
  if (job.state.final && checkpoint::judge_kill(job.view()).verdict == checkpoint::Verdict::kSafe)
    recording.check_events(job);
  JobStatus status{
      {folder, report::build_saved_report(job)}, Contact::kGone, is_here, job.lacks_job_state};
  if (job.state.final || job.lacks_job_state) return status;

  checkpoint::KillImpact& impact = status.report.kill_impact;
  std::string cause = "its watcher has died";
  if (nodes::watcher_is_gone(folder)) {
    status.report.running =
        is_here && std::ranges::any_of(impact.census.processes, processes::is_alive);
  } else {
    status.contact = Contact::kSilent;
    cause = is_here
                ? "its watcher does not answer"
                : "it runs on " + job.state.host + ", and its folder cannot be written from here";
  }
  static_cast<checkpoint::Judgement&>(impact) = {
      checkpoint::Verdict::kUnknown,
      "this is the job as last recorded, and a save may have begun since: " + cause};
  impact.rhythm.next.reset();
  return status;
}

bool has_several_nodes(const std::string& folder) {
  return !folder.empty() && cluster::node_names(folder).size() > 1;
}

// A watcher's socket takes questions from its own user only.
bool is_anothers(const std::string& folder) {
  struct stat status {};
  return stat(folder.c_str(), &status) == 0 && status.st_uid != geteuid();
}

// Asking nobody needs no folder that can be written.
JobStatus status_through_folder(const std::string& folder, Depth depth) {
  const auto may_answer = [&](const std::string& name) {
    return !nodes::watcher_is_done(cluster::node_folder(folder, name));
  };
  if (std::ranges::any_of(cluster::node_names(folder), may_answer) &&
      access(folder.c_str(), W_OK) == 0)
    return ask_nodes(folder, depth);
  return has_several_nodes(folder) ? as_nodes_recorded(folder) : from_recording(folder, false);
}

// A later job may have taken over the socket's name.
JobStatus status_of(const std::string& folder, const Census& census, Depth depth) {
  if (has_several_nodes(folder)) return status_through_folder(folder, depth);
  const Answers answers = ask({census.socket}, depth);
  for (const timeline::SavedJob& job : answers.jobs) {
    const Census& found = job.state.census;
    if (found.watcher_pid == census.watcher_pid && found.folder == census.folder) {
      JobStatus status = from_answer(job, depth);
      status.folder = folder;
      return status;
    }
  }
  if (folder.empty()) throw std::runtime_error("the job has no watcher any more, and no folder");
  if (answers.silent == 0 && (census.pid_space != timeline::own_pid_space() || is_anothers(folder)))
    return status_through_folder(folder, depth);
  return from_recording(folder, answers.silent != 0);
}

std::optional<JobStatus> find_running(const auto& is_wanted) {
  for (const timeline::SavedJob& job : ask(watcher_sockets(), Depth::kThorough).jobs) {
    if (is_wanted(job.state.census)) return from_answer(job);
  }
  return std::nullopt;
}

JobStatus status_in(const std::string& folder) {
  if (has_several_nodes(folder)) return status_through_folder(folder, Depth::kThorough);
  timeline::JobState state;
  try {
    state = timeline::Recording(folder).load_state();
  } catch (const std::runtime_error&) {
    // It may have only just started, or its disk may be full.
    const auto live = find_running([&](const Census& census) {
      std::error_code ignored;
      return std::filesystem::equivalent(census.folder, folder, ignored);
    });
    return live ? *live : from_recording(folder, false);
  }
  return state.final ? from_recording(folder, false)
                     : status_of(folder, state.census, Depth::kThorough);
}

// The one step of a Slurm job that runs under gpuopt, else the last that did.
std::optional<JobStatus> status_in_slurm(const std::string& id, const std::string& work_folder) {
  std::vector<std::string> folders = folders_of_slurm_job(id, work_folder);
  for (const timeline::SavedJob& job : ask(watcher_sockets(), Depth::kBrief).jobs) {
    const std::string folder = cluster::job_folder_of(job.state.census.folder);
    const auto is_it = [&](const std::string& known) {
      std::error_code ignored;
      return std::filesystem::equivalent(known, folder, ignored);
    };
    if (job.state.launch.slurm_job == id && !folder.empty() && std::ranges::none_of(folders, is_it))
      folders.push_back(folder);
  }
  std::optional<JobStatus> found;
  for (const std::string& folder : folders) {
    const auto state = cluster::state_of_node(folder);
    if (found && state && state->final && !has_several_nodes(folder)) continue;
    JobStatus step = status_in(folder);
    if (found && found->report.running && step.report.running) {
      throw std::runtime_error(
          fmt::format("Slurm job {} has several steps that have not ended; name the folder of one, "
                      "such as {} or {}",
                      id, found->folder, folder));
    }
    if (!found || step.report.running) found = std::move(step);
  }
  if (found) found->is_named_by_slurm_id = true;
  return found;
}

// Nothing when Slurm does not know it either.
std::optional<JobStatus> status_by_slurm_id(const std::string& id) {
  const std::optional<slurm::Job> queued = slurm::find(id);
  std::optional<JobStatus> status =
      queued ? status_in_slurm(queued->id, queued->work_folder) : status_in_slurm(id, "");
  if (status || !queued) return status;
  throw std::runtime_error("Slurm job " + id + " is " + queued->state +
                           ", but has no folder in GPUOPT_OUT or in " + queued->work_folder +
                           "/gpuopt-out; set GPUOPT_OUT as the job does");
}

JobStatus status_by_number(const std::string& number, bool is_only_shown) {
  const auto holds_it = [&](const Census& census) {
    return std::ranges::any_of(census.processes, [&](const timeline::LivingProcess& process) {
      return std::to_string(process.pid) == number && processes::is_alive(process);
    });
  };
  std::optional<JobStatus> listed;
  std::string failure = "the job that had pid " + number + " runs on, but that process has ended";
  try {
    listed = status_in(folder_of_pid(number));
  } catch (const std::runtime_error& error) {
    failure = "no running job of yours has pid " + number + ", and " + error.what();
  }
  const auto live = listed && holds_it(listed->impact().census) ? listed : find_running(holds_it);
  if (live) {
    const bool has_steps = !folders_of_slurm_job(number, "").empty();
    if (!has_steps || live->report.launch.slurm_job == number || !slurm::find(number)) return *live;
    throw std::runtime_error(number + " is both a pid and a Slurm job; name the folder " +
                             live->folder + ", or slurm:" + number);
  }
  if (const auto step = status_by_slurm_id(number)) return *step;
  // Another machine's pid is too weak a name to end a job by.
  if (listed && (!listed->report.running || (is_only_shown && !listed->is_here))) return *listed;
  throw std::runtime_error(failure);
}

JobStatus status_named(const std::string& job, bool is_only_shown) {
  if (names_a_pid(job)) return status_by_number(job, is_only_shown);
  std::error_code ignored;
  const auto id = std::filesystem::exists(job, ignored) ? std::nullopt : slurm::id_in(job);
  const std::optional<JobStatus> step = id ? status_by_slurm_id(*id) : std::nullopt;
  return step ? *step : status_in(find_job_folder(job));
}

}  // namespace

JobStatus from_answer(const timeline::SavedJob& job, Depth depth) {
  const Census& census = job.state.census;
  const std::string folder = cluster::job_folder_of(census.folder);
  if (has_several_nodes(folder)) return status_through_folder(folder, depth);
  return {{census.folder, report::build_report(job.view())},
          Contact::kLive,
          census.pid_space == timeline::own_pid_space()};
}

JobStatus find_status_to_show(const std::string& job) {
  return status_named(job, true);
}

JobStatus find_status(const std::string& job) {
  JobStatus status = status_named(job, false);
  if (status.lacks_job_state) {
    throw std::runtime_error("the job's processes cannot be found: " + status.report.gaps.front());
  }
  return status;
}

JobStatus ask_again(const JobStatus& earlier, Depth depth) {
  return status_of(earlier.folder, earlier.impact().census, depth);
}

}  // namespace gpuopt::command

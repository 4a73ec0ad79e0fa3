#include "launcher/command/find_job.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <vector>

#include "analysis/cluster/node_folders.hpp"
#include "interpose/protocol/values.hpp"
#include "interpose/protocol/watcher_link.hpp"
#include "launcher/command/slurm.hpp"
#include "launcher/nodes/liveness.hpp"
#include "launcher/watcher/job_folder.hpp"

namespace gpuopt::command {
namespace {

namespace fs = std::filesystem;

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

fs::path own_out() {
  protocol::JobAddress address{};
  if (!protocol::find_job_address(protocol::options_from_environment(nullptr), address)) {
    throw std::runtime_error("the output folder's path is too long, or the current folder is gone");
  }
  return address.out;
}

// Where a running process sends its report, which need not be where this one would.
fs::path out_of_running(const std::string& pid) {
  constexpr std::string_view kPrefix = "GPUOPT_OUT=";
  const fs::path process = fs::path("/proc") / pid;
  fs::path out = protocol::Options{}.out;
  std::ifstream variables(process / "environ");
  for (std::string entry; std::getline(variables, entry, '\0');) {
    if (entry.starts_with(kPrefix)) {
      out = protocol::unwrap(std::string_view(entry).substr(kPrefix.size()));
    }
  }
  std::error_code ignored;
  return fs::read_symlink(process / "cwd", ignored) / out;
}

// Newest first, since their names begin with the time.
std::vector<fs::path> jobs_in(const fs::path& out) {
  std::vector<fs::path> jobs;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(out, ignored)) {
    if (!entry.is_symlink(ignored) && fs::exists(entry.path() / nodes::kPidsFile, ignored)) {
      jobs.push_back(entry.path());
    }
  }
  std::ranges::sort(jobs, std::greater<>());
  return jobs;
}

// Empty when there is none.
fs::path latest_in(const fs::path& out) {
  if (is_folder(out / watcher::kLatestLink)) return fs::canonical(out / watcher::kLatestLink);
  const auto jobs = jobs_in(out);
  return jobs.empty() ? fs::path() : jobs.front();
}

// Empty when there is none.
fs::path job_of_pid(const std::string& pid, const fs::path& out) {
  for (const fs::path& place : {out_of_running(pid), out}) {
    if (!place.is_absolute()) continue;
    for (const fs::path& job : jobs_in(place)) {
      for (const std::string& node : cluster::node_names(job)) {
        std::ifstream pids(fs::path(cluster::node_folder(job, node)) / nodes::kPidsFile);
        for (std::string line; std::getline(pids, line);) {
          if (line == pid) return job;
        }
      }
    }
  }
  return {};
}

}  // namespace

bool names_a_pid(const std::string& job) {
  return !job.empty() && job.find_first_not_of("0123456789") == std::string::npos &&
         !is_folder(job);
}

std::string folder_of_pid(const std::string& pid) {
  const fs::path out = own_out();
  if (is_folder(out / pid)) return fs::canonical(out / pid);
  if (const fs::path folder = job_of_pid(pid, out); !folder.empty()) return folder;
  throw std::runtime_error("no job in " + out.string() + " had a process with pid " + pid);
}

std::vector<std::string> folders_of_slurm_job(const std::string& id,
                                              const std::string& work_folder) {
  std::vector<fs::path> places{own_out()};
  std::error_code ignored;
  const fs::path usual = fs::path(work_folder) / protocol::Options{}.out;
  if (!work_folder.empty() && !fs::equivalent(usual, places.front(), ignored))
    places.push_back(usual);
  std::vector<std::string> folders;
  for (const fs::path& place : places) {
    for (const fs::path& job : jobs_in(place)) {
      if (fs::exists(job / (watcher::kSlurmMarkPrefix + id), ignored)) folders.push_back(job);
    }
  }
  return folders;
}

std::string find_job_folder(const std::string& job) {
  if (is_folder(job)) {
    const fs::path latest = latest_in(job);
    return cluster::job_folder_of(latest.empty() ? fs::canonical(job) : latest);
  }
  const fs::path out = own_out();
  if (job.empty()) {
    const fs::path latest = latest_in(out);
    if (!latest.empty()) return latest;
    throw std::runtime_error("no job in " + out.string() +
                             "; name a job's folder, or set GPUOPT_OUT");
  }
  if (is_folder(out / job)) return fs::canonical(out / job);
  const std::optional<std::string> id = slurm::id_in(job);
  if (!id)
    throw std::runtime_error("'" + job +
                             "' is neither a job's folder nor a pid or a Slurm job's id");
  std::vector<std::string> steps = folders_of_slurm_job(*id, "");
  if (steps.empty() && names_a_pid(job)) {
    if (const fs::path folder = job_of_pid(job, out); !folder.empty()) return folder;
  }
  if (const auto queued = steps.empty() ? slurm::find(*id) : std::nullopt)
    steps = folders_of_slurm_job(queued->id, queued->work_folder);
  if (!steps.empty()) return steps.front();
  throw std::runtime_error("no job in " + out.string() +
                           (names_a_pid(job) ? " had a process with pid " + job + ", or" : " had") +
                           " the Slurm job id " + *id);
}

}  // namespace gpuopt::command

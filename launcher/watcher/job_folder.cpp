#include "launcher/watcher/job_folder.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <utility>

#include "analysis/cluster/node_folders.hpp"
#include "analysis/timeline/proc_files.hpp"
#include "launcher/nodes/liveness.hpp"

namespace gpuopt::watcher {
namespace {

namespace fs = std::filesystem;

// Differs between the nodes that share a file system.
std::string place_name(pid_t pid) {
  std::string host = timeline::own_host();
  host.resize(std::min(host.find_first_of("./\n"), host.size()));
  return host + "-" + std::to_string(pid);
}

std::string time_stamp() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  char stamp[32];
  std::strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&now, &local));
  return stamp;
}

}  // namespace

JobFolder::JobFolder(const std::string& out, const std::string& key, pid_t first_pid)
    : out_(out), claim_(out, key) {
  std::error_code error;
  for (fs::path parent = out; parent.has_relative_path() && !fs::exists(parent, error);
       parent = parent.parent_path()) {
    created_parents_.push_back(parent);
  }
  fs::create_directories(out, error);

  while (!error && path_.empty()) {
    if (const std::optional<std::string> running = claim_.find_running()) {
      job_path_ = fs::path(out) / *running;
      const std::string others = job_path_ + '/' + cluster::kNodesFolder;
      mkdir(others.c_str(), S_IRWXU);
      node_name_ = create(others, place_name(first_pid), error);
      continue;
    }
    name_ = create(out, time_stamp() + "-" + place_name(first_pid), error);
    if (error || claim_.take(name_)) {
      job_path_ = path_;
    } else {
      pids_ = {};
      fs::remove_all(std::exchange(path_, {}), error);
    }
  }
  if (error) {
    job_path_.clear();
    failure_ = "cannot create a job folder in " + out + ": " + error.message() +
               "; there will be no report (GPUOPT_OUT chooses the place)";
  } else if (node_name_.empty()) {
    previous_latest_ = fs::read_symlink(fs::path(out) / kLatestLink, error);
    point_latest_at(name_);
  }
}

// Gives its name.
std::string JobFolder::create(const std::string& parent, const std::string& stem,
                              std::error_code& error) {
  std::string name = stem;
  for (int attempt = 2; mkdir((fs::path(parent) / name).c_str(), S_IRWXU) != 0; ++attempt) {
    if (errno != EEXIST) {
      error.assign(errno, std::generic_category());
      return {};
    }
    name = stem + "." + std::to_string(attempt);
  }
  path_ = fs::path(parent) / name;
  // The file gets its name once it is locked, or others would take the watcher for dead.
  const std::string pids = path_ + "/" + nodes::kPidsFile;
  const std::string draft = pids + ".tmp";
  pids_ = protocol::Descriptor(
      open(draft.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR));
  is_locked_ = nodes::is_on_local_disk(path_) && flock(pids_.get(), LOCK_EX) == 0;
  std::rename(draft.c_str(), pids.c_str());
  return name;
}

// Some file systems have no links; the job's folder is still good there.
void JobFolder::point_latest_at(const std::string& target) const {
  const fs::path latest = fs::path(out_) / kLatestLink;
  std::error_code ignored;
  const bool is_users_own = fs::exists(latest, ignored) && !fs::is_symlink(latest, ignored);
  const std::string draft = path_ + "/" + kLatestLink;
  if (!is_users_own && symlink(target.c_str(), draft.c_str()) == 0 &&
      std::rename(draft.c_str(), latest.c_str()) != 0) {
    unlink(draft.c_str());
  }
}

std::string JobFolder::as_before(const std::string& job) const {
  std::error_code error;
  const fs::path real = fs::canonical(job, error);
  if (error) return job;
  const bool is_this_one = fs::equivalent(real, path_, error) || fs::equivalent(real, out_, error);
  if (!is_this_one) return real;
  return fs::path(out_) / (previous_latest_.empty() ? "an earlier job" : previous_latest_);
}

void JobFolder::note_pid(pid_t pid) const {
  if (pids_) dprintf(pids_.get(), "%d\n", pid);
}

void JobFolder::note_slurm_job(const std::string& id) {
  if (id.empty() || job_path_.empty() || std::exchange(is_marked_, true)) return;
  const std::string mark = job_path_ + '/' + kSlurmMarkPrefix + id;
  const protocol::Descriptor made(
      open(mark.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
}

void JobFolder::discard() {
  if (path_.empty()) return;
  claim_.release();
  std::error_code ignored;
  const fs::path latest = fs::path(out_) / kLatestLink;
  if (fs::read_symlink(latest, ignored) == name_) {
    if (previous_latest_.empty()) {
      fs::remove(latest, ignored);
    } else {
      point_latest_at(previous_latest_);
    }
  }
  pids_ = {};
  fs::remove_all(path_, ignored);
  for (const std::string& parent : created_parents_) rmdir(parent.c_str());
  path_.clear();
}

}  // namespace gpuopt::watcher

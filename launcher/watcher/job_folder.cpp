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
#include "analysis/timeline/file_io.hpp"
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

// In a folder such as /tmp, anyone can take a name first. Another user's folder there is refused
// only under the default name, which nobody has chosen; one such as /scratch/project is usual.
std::optional<fs::path> planted_part_of(const fs::path& out) {
  for (fs::path part = out; part.has_relative_path(); part = part.parent_path()) {
    struct stat own {};
    struct stat parent {};
    if (lstat(part.c_str(), &own) != 0 || stat(part.parent_path().c_str(), &parent) != 0) continue;
    const bool is_open = (parent.st_mode & S_ISVTX) != 0 && (parent.st_mode & S_IWOTH) != 0;
    const bool is_foreign =
        own.st_uid != geteuid() && own.st_uid != 0 && own.st_uid != parent.st_uid;
    if (is_open && is_foreign &&
        (S_ISLNK(own.st_mode) || part.filename() == protocol::Options().out))
      return part;
  }
  return std::nullopt;
}

}  // namespace

JobFolder::JobFolder(const std::string& out, const std::string& key, pid_t first_pid)
    : out_(out), claim_(out, key) {
  std::error_code error;
  for (fs::path parent = out; parent.has_relative_path() && !fs::exists(parent, error);
       parent = parent.parent_path()) {
    created_parents_.push_back(parent);
  }
  // Before, so that nothing is made behind a link; and after, in case one came meanwhile.
  std::optional<fs::path> planted = planted_part_of(out);
  if (!planted) {
    fs::create_directories(out, error);
    planted = planted_part_of(out);
  }
  if (planted) error = std::make_error_code(std::errc::permission_denied);

  while (!error && path_.empty()) {
    if (const std::optional<std::string> running = claim_.find_running()) {
      job_path_ = fs::path(out) / *running;
      const std::string others = job_path_ + '/' + cluster::kNodesFolder;
      timeline::make_new_folder(others);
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
    failure_ =
        "cannot create a job folder in " + out + ": " +
        (planted ? planted->string() + " is another user's, in a folder that anyone can write"
                 : error.message()) +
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
  for (int attempt = 2; !timeline::make_new_folder(fs::path(parent) / name); ++attempt) {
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
  pids_ = protocol::Descriptor(timeline::open_to_append(draft).release());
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
  timeline::open_to_append(job_path_ + '/' + kSlurmMarkPrefix + id);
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

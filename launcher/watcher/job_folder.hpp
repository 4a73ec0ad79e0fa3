#pragma once

#include <sys/types.h>

#include <string>
#include <system_error>
#include <vector>

#include "interpose/protocol/raw_system.hpp"
#include "launcher/nodes/claim.hpp"

namespace gpuopt::watcher {

inline constexpr const char* kLatestLink = "latest";
// With a Slurm job's id, an empty file by which commands find that job's folders.
inline constexpr const char* kSlurmMarkPrefix = "slurm-";

// A new folder that only its owner can read, since command lines and paths can be secret. It is the
// job's own, or lies in that of a job that already runs elsewhere under the same key.
// When it cannot be made, path() is empty and the other members do nothing.
class JobFolder {
 public:
  JobFolder(const std::string& out, const std::string& key, pid_t first_pid);

  const std::string& path() const { return path_; }
  const std::string& job_path() const { return job_path_; }
  const std::string& node_name() const { return node_name_; }  // empty for the first node
  const std::string& failure() const { return failure_; }
  const nodes::Claim& claim() const { return claim_; }
  bool is_locked() const { return is_locked_; }

  // The job that a path named before this one took the link to the latest.
  std::string as_before(const std::string& job) const;

  void note_pid(pid_t pid) const;
  void note_slurm_job(const std::string& id);

  // Leaves the output folder as it was found.
  void discard();

 private:
  std::string create(const std::string& parent, const std::string& stem, std::error_code& error);
  void point_latest_at(const std::string& target) const;

  std::string out_;
  nodes::Claim claim_;
  std::string name_;
  std::string node_name_;
  std::string job_path_;
  std::string path_;
  std::string failure_;
  protocol::Descriptor pids_;
  bool is_locked_ = false;
  bool is_marked_ = false;
  std::string previous_latest_;
  std::vector<std::string> created_parents_;  // innermost first
};

}  // namespace gpuopt::watcher

#pragma once

// How the watchers of one job agree on its folder: the first to make a link, named after the job,
// in the output folder. Making a link is atomic on NFS and Lustre too. A link that an earlier job
// has left is never replaced, which two could do at once; the next in a numbered series is taken.

#include <optional>
#include <string>

#include "analysis/timeline/launch.hpp"

namespace gpuopt::nodes {

// The job's name is its launcher's or its process tree's, not one that the user chose.
bool is_default_key(std::string_view key);

// All that have come have ended, but mpirun or srun has yet to start some of the ranks.
bool awaits_ranks(const timeline::Launch& launch);

class Claim {
 public:
  Claim(const std::string& out, std::string key);

  // The name of the folder of the running job that has this key. It can take a few seconds to tell
  // that an earlier job has died.
  std::optional<std::string> find_running();
  // False when another watcher was quicker. Without links, each watcher has a folder to itself.
  bool take(const std::string& folder_name);
  // Once the job has ended.
  void release() const;

 private:
  std::string link(unsigned number) const { return stem_ + std::to_string(number); }
  bool runs_in(const std::string& folder) const;

  std::string out_;
  std::string key_;
  std::string stem_;
  unsigned number_ = 0;
};

}  // namespace gpuopt::nodes

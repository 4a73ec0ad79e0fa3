#include "launcher/nodes/liveness.hpp"

#include <sys/file.h>
#include <sys/vfs.h>

#include <algorithm>

#include "analysis/cluster/node_folders.hpp"
#include "analysis/timeline/proc_files.hpp"
#include "interpose/protocol/raw_system.hpp"
#include "launcher/processes/census.hpp"

namespace gpuopt::nodes {

bool is_on_local_disk(const std::string& path) {
  // ext2 to ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs.
  constexpr std::uint32_t kLocalKinds[] = {0xef53,     0x58465342, 0x9123683e, 0x2fc12fc1,
                                           0xf2f52010, 0x01021994, 0x794c7630};
  struct statfs disk {};
  return statfs(path.c_str(), &disk) == 0 &&
         std::ranges::count(kLocalKinds, static_cast<std::uint32_t>(disk.f_type)) != 0;
}

bool watcher_is_gone(const std::string& folder) {
  const std::optional<timeline::JobState> state = cluster::state_of_node(folder);
  if ((!state || state->census.holds_lock) && is_on_local_disk(folder)) {
    const auto pids = protocol::open_for_reading((folder + "/" + kPidsFile).c_str());
    return pids && flock(pids.get(), LOCK_SH | LOCK_NB) == 0;
  }
  if (!state || state->census.pid_space != timeline::own_pid_space()) return false;
  const timeline::Census& census = state->census;
  // Older recordings lack the watcher's start time.
  if (census.watcher_ticks == 0) return timeline::command_of(census.watcher_pid).empty();
  return !processes::is_alive({census.watcher_pid, census.watcher_ticks});
}

bool watcher_is_done(const std::string& folder) {
  const std::optional<timeline::JobState> state = cluster::state_of_node(folder);
  return (state && state->final) || watcher_is_gone(folder);
}

}  // namespace gpuopt::nodes

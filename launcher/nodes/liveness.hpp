#pragma once

#include <string>

namespace gpuopt::nodes {

// One pid a line, by which `gpuopt report PID` finds the job. On a local disk, the watcher holds a
// lock on it.
inline constexpr const char* kPidsFile = "pids";

// Locks on NFS and Lustre can be missing, slow, or seen by one client only.
bool is_on_local_disk(const std::string& path);

// For a node's folder. False while its watcher lives, and where that cannot be told from here.
bool watcher_is_gone(const std::string& folder);
// It is gone, or has written its final state, so it answers no request.
bool watcher_is_done(const std::string& folder);

}  // namespace gpuopt::nodes

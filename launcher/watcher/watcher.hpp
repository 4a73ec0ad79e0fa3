#pragma once

#include <string>

namespace gpuopt::watcher {

// Follows one job until its last process has gone. Expects what protocol::spawn_watcher provides:
// the listening socket, the job's stderr and the job's GPUOPT_* variables.
void watch(const std::string& out, const std::string& key, const std::string& start_folder);

}  // namespace gpuopt::watcher

#pragma once

// The first watcher of a job writes to the job's folder, and each other one to a folder of the same
// kind in its "nodes". Only a folder's own watcher writes its recording.

#include <string>
#include <vector>

#include "analysis/cluster/merge.hpp"

namespace gpuopt::cluster {

inline constexpr const char* kNodesFolder = "nodes";

// The first is the empty name of the job's own folder.
std::vector<std::string> node_names(const std::string& job_folder);
std::string node_folder(const std::string& job_folder, const std::string& name);
// For the folder of any of a job's nodes.
std::string job_folder_of(const std::string& folder);

// Nothing when it cannot be read.
std::optional<timeline::JobState> state_of_node(const std::string& folder);

// Throws as Recording::load does, but for the first node only. Another that cannot be read is
// quiet.
Part load_part(const std::string& job_folder, const std::string& name);

// As all of its nodes have recorded it. One that lags far behind the others is quiet.
timeline::LoadedJob load_job(const std::string& job_folder);

}  // namespace gpuopt::cluster

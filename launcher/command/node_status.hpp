#pragma once

// The status of a job whose watchers are reached through its folder.

#include "launcher/command/job_status.hpp"
#include "launcher/nodes/requests.hpp"

namespace gpuopt::command {

// Waits a few seconds for each node that runs. One that does not answer is taken from its
// recording, and is quiet.
JobStatus await_answers(const nodes::Request& request);

// Without asking, so every node that has not ended is quiet.
JobStatus as_nodes_recorded(const std::string& job_folder);

JobStatus ask_nodes(const std::string& job_folder, Depth depth);

}  // namespace gpuopt::command

#pragma once

#include <string>
#include <vector>

namespace gpuopt::command {

// The folder that a JOB argument means: a job's folder, an output folder (its latest job), the
// pid of one of a job's processes, or a Slurm job's id. Empty means the latest job under
// GPUOPT_OUT. Throws std::runtime_error, with a message for the user.
std::string find_job_folder(const std::string& job);

// The job that has had a process with this pid. Throws likewise.
std::string folder_of_pid(const std::string& pid);

// Those of a Slurm job's steps, newest first: in GPUOPT_OUT, and in the default place for a job
// that was started in work_folder, if one is given.
std::vector<std::string> folders_of_slurm_job(const std::string& id,
                                              const std::string& work_folder);

// It is a number, and no folder has that name.
bool names_a_pid(const std::string& job);

}  // namespace gpuopt::command

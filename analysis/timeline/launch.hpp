#pragma once

// What a parallel launcher has told a job's processes.

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace gpuopt::timeline {

// 0 and empty mean that it has not said.
struct Launch {
  std::uint32_t ranks = 0;
  std::uint32_t nodes = 0;  // at least
  std::string slurm_job{};
  std::uint32_t tasks = 0;                 // that mpirun or srun starts
  std::vector<std::int32_t> root_ranks{};  // of those, the ones that gpuopt-run has begun

  void merge(const Launch& more);
};

// From a living process's environment. A job with a name of its own may be just one of the tasks
// that Slurm or MPI has started, so their nodes do not count for it.
Launch launch_of(pid_t pid, bool has_own_name = false);

}  // namespace gpuopt::timeline

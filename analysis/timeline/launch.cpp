#include "analysis/timeline/launch.hpp"

#include <algorithm>
#include <charconv>

#include "analysis/timeline/proc_files.hpp"

namespace gpuopt::timeline {

void Launch::merge(const Launch& more) {
  ranks = std::max(ranks, more.ranks);
  nodes = std::max(nodes, more.nodes);
  tasks = std::max(tasks, more.tasks);
  for (const std::int32_t rank : more.root_ranks) {
    const auto place = std::ranges::lower_bound(root_ranks, rank);
    if (place == root_ranks.end() || *place != rank) root_ranks.insert(place, rank);
  }
  if (slurm_job.empty()) slurm_job = more.slurm_job;
}

Launch launch_of(pid_t pid, bool has_own_name) {
  const Environment environment(pid);
  const auto first_of = [&](std::initializer_list<const char*> names) {
    std::uint32_t number = 0;
    for (const char* name : names) {
      const std::string_view text = environment[name];
      if (number == 0) std::from_chars(text.data(), text.data() + text.size(), number);
    }
    return number;
  };
  // Innermost launcher first, as for ranks.
  Launch launch{
      .ranks = first_of({"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}),
      .nodes = first_of({"GROUP_WORLD_SIZE"}),
      .tasks = has_own_name ? 0 : first_of({"OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"})};
  if (const std::uint32_t job = first_of({"SLURM_JOB_ID"})) launch.slurm_job = std::to_string(job);
  if (launch.nodes != 0 || has_own_name) return launch;
  // Under mpirun, Slurm's step is that of its daemons.
  if (const std::uint32_t local = first_of({"OMPI_COMM_WORLD_LOCAL_SIZE"})) {
    launch.nodes = local < first_of({"OMPI_COMM_WORLD_SIZE"}) ? 2 : 1;
  } else {
    launch.nodes = first_of({"SLURM_STEP_NUM_NODES"});
  }
  return launch;
}

}  // namespace gpuopt::timeline

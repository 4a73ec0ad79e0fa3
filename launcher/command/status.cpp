#include "launcher/command/status.hpp"

#include <unistd.h>

#include <algorithm>

#include "analysis/cluster/node_folders.hpp"
#include "launcher/command/job_status.hpp"
#include "launcher/command/output.hpp"
#include "launcher/command/slurm.hpp"
#include "launcher/command/terminal.hpp"

namespace gpuopt::command {
namespace {

using checkpoint::Verdict;

constexpr unsigned kWatchPeriodS = 1;

void show(const std::string& text, const StatusOptions& options) {
  constexpr const char* kClearScreen = "\033[H\033[2J";
  if (!options.watch || options.json) return print(text);
  print(stdout_takes_escapes() ? kClearScreen + text : text + '\n');
}

Verdict show_all(const StatusOptions& options) {
  const Answers answers = ask(watcher_sockets(), Depth::kThorough);
  Verdict worst = answers.silent == 0 ? Verdict::kSafe : Verdict::kUnknown;
  std::vector<report::Status> jobs;
  for (const timeline::SavedJob& job : answers.jobs) {
    const std::string folder = cluster::job_folder_of(job.state.census.folder);
    if (!folder.empty() && std::ranges::count(jobs, folder, &report::Status::folder) != 0) continue;
    jobs.push_back(from_answer(job));
    slurm::add_time_limit(jobs.back().report);
    worst = std::max(worst, jobs.back().report.kill_impact.verdict);
  }
  std::ranges::sort(jobs, std::greater<>(), [](const report::Status& job) {
    return std::pair(job.report.kill_impact.gpu_hours_at_risk,
                     job.report.kill_impact.work_at_risk_s);
  });
  show(options.json ? report::render_status_list_json(jobs)
                    : report::render_status_table(jobs, colour_of_stdout()),
       options);
  if (answers.silent != 0) {
    std::fprintf(stderr, "gpuopt: %zu more did not answer in time\n", answers.silent);
  }
  return worst;
}

}  // namespace

int show_status(const StatusOptions& options) {
  while (options.job.empty()) {
    const Verdict worst = show_all(options);
    if (!options.watch) return exit_status_of(worst);
    sleep(kWatchPeriodS);
  }
  for (JobStatus job = find_status_to_show(options.job);; job = ask_again(job, Depth::kThorough)) {
    slurm::add_time_limit(job.report);
    show(options.json ? report::render_status_json(job)
                      : report::render_status(job, colour_of_stdout()),
         options);
    if (!options.watch || !job.report.running || job.lacks_job_state)
      return exit_status_of(job.impact().verdict);
    sleep(kWatchPeriodS);
  }
}

}  // namespace gpuopt::command

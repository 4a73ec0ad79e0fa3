#pragma once

// Slurm, through its own commands.

#include <optional>
#include <string>

#include "analysis/report/report_model.hpp"

namespace gpuopt::command::slurm {

struct Job {
  std::string id;  // as SLURM_JOB_ID has it, also for a task of an array
  std::string state;
  std::optional<double> time_left_s;
  std::string work_folder;
};

// "123", "123_4" and "123+1" are; for "slurm:123", that id.
std::optional<std::string> id_in(const std::string& job);

// Nothing without squeue, or when that does not answer or knows no such single job.
std::optional<Job> find(const std::string& id);

// Throws std::runtime_error, with scancel's message.
void cancel(const std::string& id);

// For a running job. squeue is asked at most twice a minute.
void add_time_limit(report::Report& report);

}  // namespace gpuopt::command::slurm

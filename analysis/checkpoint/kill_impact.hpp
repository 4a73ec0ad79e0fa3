#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/checkpoint/rhythm.hpp"
#include "analysis/checkpoint/verdict.hpp"
#include "analysis/timeline/job_model.hpp"

namespace gpuopt::checkpoint {

struct HeldMemory {
  std::size_t device = 0;  // index into timeline::uses_by_device
  std::uint64_t program_bytes = 0;
  std::uint64_t gpuopt_bytes = 0;
};

// What killing the job would cost now; for a job that is over, what it would have cost at its end.
struct KillImpact : Judgement {
  std::optional<double> work_at_risk_s;
  std::optional<double> gpu_hours_at_risk;
  std::optional<std::uint64_t> launches_at_risk;
  std::optional<std::uint64_t> steps_at_risk;  // estimated
  std::vector<HeldMemory> memory;
  std::optional<timeline::QueuedWork> queued;
  timeline::CheckpointState saves;
  double checkpoint_age_s = 0;
  double unfinished_for_s = 0;
  Rhythm rhythm;
  timeline::Census census;
  bool holds_separate_programs = false;
  std::optional<double> time_left_s;  // until the scheduler ends the job

  // On all devices, by the program and by gpuopt.
  std::uint64_t held_bytes() const {
    std::uint64_t sum = 0;
    for (const HeldMemory& held : memory) sum += held.program_bytes + held.gpuopt_bytes;
    return sum;
  }
};

KillImpact assess_kill(const timeline::JobView& job);

}  // namespace gpuopt::checkpoint

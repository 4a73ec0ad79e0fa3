#include "analysis/findings/alerts/alerts.hpp"

namespace gpuopt::findings {
namespace {

using namespace timeline;

std::optional<Finding> alert(const JobView& job) {
  const std::optional<RunSummary>& baseline = job.state.baseline;
  if (!baseline) return std::nullopt;
  const RunSummary run = summarise(job);
  const std::optional<Efficiency> efficiency = efficiency_of(run, *baseline, job.state.scaling);
  if (!efficiency || efficiency->share >= kPoorEfficiency) return std::nullopt;
  const auto [few, many] = std::minmax(run.devices, baseline->devices);
  return Finding{.evidence = fmt::format(
                     "From {} to {} devices, the efficiency is {}, with the same work for {}.", few,
                     many, percent_of(efficiency->share),
                     efficiency->scaling == Scaling::kWeak ? "each device" : "the whole job")};
}

}  // namespace

constinit const Rule kPoorScaling{
    .name = "poor-scaling",
    .title = "More devices bring too little",
    .reason =
        "Each added device has less work to hide its communication behind, and start-up and serial "
        "work do not shrink at all.",
    .advice = everywhere({"Aim for over 85%. Give each device more work, or run on fewer.",
                          "srun -n 64 ./train --batch 512", "srun -n 16 ./train --batch 512"}),
    .alert = alert};

}  // namespace gpuopt::findings

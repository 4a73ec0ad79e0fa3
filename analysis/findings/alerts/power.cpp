#include "analysis/findings/alerts/alerts.hpp"

namespace gpuopt::findings {
namespace {

using namespace timeline;

// Less than this is within the noise of two runs.
constexpr double kLeastGain = 1.02;

std::optional<Finding> alert(const JobView& job) {
  const std::optional<RunSummary>& baseline = job.state.baseline;
  const double limit = share(job.state.alert_limits.power);
  if (!baseline || baseline->milliwatts == 0 || limit == 0) return std::nullopt;
  const RunSummary run = summarise(job);
  const double power = share(run.milliwatts) / share(baseline->milliwatts);
  const std::optional<double> speed = speed_against(run, *baseline);
  // More devices do more work in the same time, which is a gain too.
  if (power <= limit || !speed || *speed >= kLeastGain || run.devices != baseline->devices)
    return std::nullopt;
  Finding finding{
      .evidence = fmt::format(
          "The devices drew {:.0f} W, {} of the baseline's {:.0f} W, at {} of its speed.",
          share(run.milliwatts), percent_of(power), share(baseline->milliwatts),
          percent_of(*speed)),
      .basis = Basis::kSensors,
      .holds_now = true};
  if (run.millijoules != 0) {
    const double joules = share(run.millijoules) * (1 - 1 / power);
    finding.wasted_joules = {joules, joules};
  }
  return finding;
}

}  // namespace

constinit const Rule kPower{
    .name = "power",
    .title = "The job draws more power than its baseline, and is no faster",
    .reason =
        "Higher clocks, spinning kernels and repeated work all cost energy. That is waste unless "
        "the job ends sooner for it.",
    .advice = everywhere({"Look for what has changed since the baseline: the program, its "
                          "libraries, or the devices' clocks and power limits.",
                          "gpuopt report JOB", "gpuopt report JOB --baseline EARLIER_JOB"}),
    .alert = alert};

}  // namespace gpuopt::findings

#include "analysis/findings/alerts/alerts.hpp"

namespace gpuopt::findings {
namespace {

using namespace timeline;

std::optional<Finding> alert(const JobView& job) {
  const protocol::AlertLimits& limits = job.state.alert_limits;
  Worst worst;
  for (const SensorLog& device : job.state.sensors) {
    const Gauge& lasting = device.lasting_utilisation;
    if (!lasting.is_known() || lasting.readings.min >= limits.utilisation) continue;
    const bool holds_now = lasting.latest && *lasting.latest < limits.utilisation;
    const double low = share(holds_now ? lasting.latest.value_or(0) : lasting.readings.min);
    worst.add({.subject = name_of(device),
               .evidence = fmt::format("{} was {} utilised over {} {}, under the limit of {}.",
                                       name_of(device), percent_of(low),
                                       holds_now ? "the last" : "its worst",
                                       rough_duration(to_seconds(limits.utilisation_for_ns)),
                                       percent_of(share(limits.utilisation))),
               .basis = Basis::kSensors,
               .weight = 1 - low,
               .holds_now = holds_now});
  }
  return worst.take();
}

}  // namespace

constinit const Rule kLowUtilization{
    .name = "low-utilization",
    .title = "A device stays idle for much of the time",
    .reason =
        "A device counts as used while any kernel runs on it. The rest of the time it is reserved "
        "and draws power, but waits for the host, for data or for other ranks.",
    .advice = everywhere(
        {"Aim for over 90%. The other findings say what it waits for; most often it is the input.",
         "loader = DataLoader(data)", "loader = DataLoader(data, num_workers=8, pin_memory=True)"}),
    .alert = alert};

}  // namespace gpuopt::findings

#include <cmath>

#include "analysis/report/json_parts.hpp"
#include "analysis/timeline/clock.hpp"

namespace gpuopt::report {
namespace {

using timeline::to_seconds;

Json device(const DeviceLoad& load) {
  const auto rounded = [](double share) { return std::round(share * 1000) / 1000; };
  return {{"name", or_null(load.name)},      {"kernels_s", load.kernels_s},
          {"transfers_s", load.transfers_s}, {"busy_s", load.busy_s},
          {"idle_s", load.idle_s},           {"utilisation", list(load.utilisation, rounded)}};
}

Json bandwidth(const Bandwidth& row) {
  return {{"direction", row.direction},
          {"pageable", row.pageable},
          {"samples", row.samples},
          {"bytes_per_s", row.bytes_per_s},
          {"peak_bytes_per_s", or_null(row.peak_bytes_per_s)},
          {"peak_is_assumed", row.peak_is_assumed},
          {"peak_is_calibrated", row.peak_is_measured}};
}

Json step(const std::optional<StepPace>& pace) {
  if (!pace) return {};
  return {{"kernel", or_null(pace->kernel)},
          {"count", pace->count},
          {"launches", pace->launches},
          {"median_s", pace->median_s}};
}

}  // namespace

Json time_json(const Report& report) {
  if (!report.time) return {};
  const TimeUse& time = *report.time;
  const auto region = [](const RegionTime& row) {
    return Json{{"name", row.name},
                {"count", row.count},
                {"host_s", or_null(row.host_s)},
                {"launches", row.launches},
                {"device_s", or_null(row.device_s)}};
  };
  return {{"pid", time.pid},
          {"source", or_null(std::string(time.source))},
          {"exact", time.is_exact},
          {"stood_aside", list(report.timing_aside, aside_json)},
          {"start_s", time.start_s},
          {"span_s", time.span_s},
          {"bucket_s", time.bucket_s},
          {"host",
           {{"allocating_s", to_seconds(time.host.allocating_ns)},
            {"launching_s", to_seconds(time.host.launching_ns)},
            {"copying_s", to_seconds(time.host.copying_ns)},
            {"waiting_s", to_seconds(time.host.waiting_ns)},
            {"elsewhere_s", time.elsewhere_s()}}},
          {"devices", list(time.devices, device)},
          {"bandwidth", list(time.bandwidth, bandwidth)},
          {"step", step(time.step)},
          {"regions", list(time.regions, region)}};
}

}  // namespace gpuopt::report

#include "analysis/report/json_parts.hpp"
#include "analysis/timeline/clock.hpp"

namespace gpuopt::report {
namespace {

using timeline::LoadTimes;
using timeline::to_seconds;

// For a figure whose 0 means unknown.
Json scaled(std::uint64_t value, double per_unit) {
  return value != 0 ? Json(static_cast<double>(value) / per_unit) : Json();
}

Json seconds(const std::optional<LoadTimes>& times, std::uint64_t LoadTimes::*figure) {
  return times ? Json(to_seconds(*times.*figure)) : Json();
}

Json gauge(const timeline::Gauge& sensor, double per_unit = 1) {
  if (!sensor.is_known()) return {};
  const auto unit = [&](std::uint64_t value) { return static_cast<double>(value) / per_unit; };
  return {{"latest", sensor.latest ? Json(unit(*sensor.latest)) : Json()},
          {"mean", sensor.mean() / per_unit},
          {"min", unit(sensor.readings.min)},
          {"max", unit(sensor.readings.max)}};
}

Json rank(const RankRow& row) {
  return {{"rank", row.rank >= 0 ? Json(row.rank) : Json()},
          {"host", row.host},
          {"pid", row.pid},
          {"device", or_null(row.device)},
          {"launches", row.launches},
          {"peak_bytes", row.peak_bytes},
          {"span_s", seconds(row.times, &LoadTimes::span_ns)},
          {"busy_s", seconds(row.times, &LoadTimes::busy_ns)},
          {"compute_s", seconds(row.times, &LoadTimes::compute_ns)},
          {"communication_s", seconds(row.times, &LoadTimes::communication_ns)},
          {"exposed_s", seconds(row.times, &LoadTimes::exposed_ns)},
          {"step_s", or_null(row.step_s)}};
}

Json communication(const Communication& all) {
  const auto collective = [](const Collective& one) {
    return Json{{"name", one.name},
                {"count", one.calls.count},
                {"bytes", one.bytes},
                {"host_s", to_seconds(one.calls.host_ns)}};
  };
  return {{"collectives", list(all.collectives, collective)},
          {"peer_copies", all.peer_copies},
          {"peer_bytes", all.peer_bytes},
          {"device_s", seconds(all.times, &LoadTimes::communication_ns)},
          {"exposed_s", seconds(all.times, &LoadTimes::exposed_ns)}};
}

Json summary(const timeline::RunSummary& run) {
  return {{"duration_s", to_seconds(run.duration_ns)},
          {"nodes", run.nodes},
          {"devices", run.devices},
          {"launches", run.launches},
          {"step_s", scaled(run.step_ns, 1e9)},
          {"peak_bytes", run.peak_bytes},
          {"watts", scaled(run.milliwatts, 1e3)},
          {"joules", scaled(run.millijoules, 1e3)}};
}

Json comparison(const ParallelUse& use) {
  if (!use.comparison) return {};
  Json json{{"baseline_job", or_null(use.comparison->baseline.folder)},
            {"baseline", summary(use.comparison->baseline)},
            {"this", summary(use.run)},
            {"speed", or_null(use.comparison->speed)},
            {"scaling", nullptr}};
  if (const auto& efficiency = use.comparison->efficiency) {
    json["scaling"] = {
        {"kind", efficiency->scaling == timeline::Scaling::kWeak ? "weak" : "strong"},
        {"is_assumed", efficiency->is_assumed},
        {"efficiency", efficiency->share}};
  }
  return json;
}

}  // namespace

Json sensors_json(const std::optional<timeline::SensorLog>& log) {
  if (!log) return {};
  const bool tells_throttling = log->throttled.is_known();
  return {{"span_s", to_seconds(log->span_ns)},
          {"utilisation", gauge(log->utilisation, 1e3)},
          {"memory_bytes", gauge(log->memory_bytes)},
          {"core_mhz", gauge(log->core_mhz)},
          {"memory_mhz", gauge(log->memory_mhz)},
          {"celsius", gauge(log->millicelsius, 1e3)},
          {"watts", gauge(log->milliwatts, 1e3)},
          {"joules", scaled(log->millijoules.value_or(0), 1e3)},
          {"throttled_share", tells_throttling ? Json(log->throttled.mean()) : Json()},
          {"throttle_reasons", tells_throttling ? Json(log->throttle_reasons) : Json()}};
}

Json nodes_json(const Report& report) {
  return list(report.nodes, [](const timeline::Node& node) {
    return Json{{"host", node.host},
                {"state", node.is_quiet ? "quiet"
                          : node.final  ? "ended"
                                        : "running"}};
  });
}

Json alerts_json(const Report& report) {
  return list(report.alerts(), [](const findings::Finding* alert) {
    return Json{{"rule", alert->rule->name}, {"message", alert->evidence}};
  });
}

void add_parallel_json(const Report& report, Json& json) {
  const ParallelUse& use = report.parallel;
  json["slurm_job"] = or_null(report.launch.slurm_job);
  json["nodes"] = nodes_json(report);
  json["ranks"] = list(use.ranks, rank);
  json["imbalance"] = or_null(use.imbalance);
  json["communication"] = report.has_totals() ? communication(use.communication) : Json();
  json["energy"] = {{"joules", scaled(use.run.millijoules, 1e3)},
                    {"watts", scaled(use.run.milliwatts, 1e3)},
                    {"joules_per_step", or_null(use.joules_per_step)}};
  json["alerts"] = alerts_json(report);
  json["comparison"] = comparison(use);
}

}  // namespace gpuopt::report

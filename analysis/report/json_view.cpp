#include <fmt/format.h>

#include <span>

#include "analysis/report/json_parts.hpp"
#include "analysis/report/views.hpp"
#include "analysis/report/wording.hpp"
#include "analysis/timeline/clock.hpp"

namespace gpuopt::report {
namespace {

using timeline::to_seconds;

const char* basis(const Peak& peak) {
  return peak.upper_bound ? "upper_bound" : "measured";
}

Json frame(const timeline::Frame& frame) {
  return {{"function", or_null(frame.function)},
          {"file", or_null(frame.file)},
          {"line", frame.line != 0 ? Json(frame.line) : Json()},
          {"module", or_null(frame.module)},
          {"offset", fmt::format("{:#x}", frame.offset)}};
}

Json sampled_site(const SampledSite& sampled) {
  Json json = site_json(sampled.site);
  json["samples"] = sampled.samples;
  return json;
}

Json process(const Process& process, const std::string& host) {
  const timeline::Identity& identity = process.identity;
  return {{"pid", identity.pid},
          {"host", host},
          {"rank", identity.rank >= 0 ? Json(identity.rank) : Json()},
          {"command", command_line(identity.command)},
          {"arguments", identity.command},
          {"root", identity.root},
          {"state", state_name(process.ending.kind)},
          {"exit_status", or_null(process.ending.exit_status)},
          {"unseen_reason", or_null(process.ending.reason)},
          {"start_s", process.start_s},
          {"duration_s", process.duration_s},
          {"calls", process.calls},
          {"peak_bytes", process.peak_bytes}};
}

Json device(const Device& device) {
  return {{"api", device.api},
          {"name", or_null(device.name)},
          {"uuid", or_null(device.uuid)},
          {"host", device.host},
          {"pci_address", or_null(device.pci_address)},
          {"total_bytes", or_null(device.total_bytes)},
          {"shares_host_memory", device.shares_host_memory},
          {"peak_bytes", device.program_peak.bytes},
          {"peak_gpuopt_bytes", device.gpuopt_peak.bytes},
          {"peak_basis",
           basis(device.program_peak.upper_bound ? device.program_peak : device.gpuopt_peak)},
          {"sensors", sensors_json(device.sensors)}};
}

Json call(const timeline::NamedCall& call) {
  return {{"name", call.name},
          {"count", call.total.count},
          {"errors", call.total.errors},
          {"host_s", to_seconds(call.total.host_ns)}};
}

// The counters named "group.key", by key.
Json counter_group(const Report& report, std::string_view prefix) {
  Json group = Json::object();
  for (const protocol::CounterInfo& info : protocol::kCounters) {
    if (!info.name.starts_with(prefix)) continue;
    const std::string key(info.name.substr(prefix.size()));
    if (key.find('.') != std::string::npos) continue;
    // A recording may be older than a counter.
    const auto found = report.counters.find(info.name);
    group[key] = found != report.counters.end() ? Json(found->second) : Json();
  }
  return group;
}

Json totals(const Report& report) {
  Json json = counter_group(report, "totals.");
  json["peak_bytes"] = report.peak.bytes;
  json["peak_basis"] = basis(report.peak);
  json["peak_pinned_bytes"] = report.pinned_peak.bytes;
  json["peak_pinned_basis"] = basis(report.pinned_peak);
  json["calls"] = report.all_calls.count;
  json["errors"] = report.all_calls.errors;
  json["host_s"] = to_seconds(report.all_calls.host_ns);
  return json;
}

Json optimisation(const Report& report, const Optimisation& state, std::string_view prefix) {
  Json json{{"enabled", or_null(state.enabled)}};
  json.update(counter_group(report, prefix));
  json["stood_aside"] = list(state.aside, aside_json);
  return json;
}

Json pool(const Report& report) {
  Json json = optimisation(report, report.pool, "pool.");
  json["peak_cached_bytes"] = report.cached_peak.bytes;
  json["peak_basis"] = basis(report.cached_peak);
  return json;
}

Json overlap(const Report& report) {
  Json json = optimisation(report, report.overlap, "overlap.");
  // A recording that lacks the counter is from a release that skipped no wait.
  json["waits_skipped"] = report.counter(protocol::Counter::kWaitsSkipped);
  return json;
}

void add_pace(Json& json, const Pace& pace) {
  json["count"] = pace.count;
  json["per_s"] = or_null(pace.per_s);
  json["host_s"] = or_null(pace.host_s);
}

void add_bytes(Json& json, const timeline::Spread& bytes) {
  json["bytes"] = bytes.sum;
  json["min_bytes"] = bytes.count != 0 ? Json(bytes.min) : Json();
  json["max_bytes"] = bytes.count != 0 ? Json(bytes.max) : Json();
}

Json lifetime(const timeline::Spread& ns) {
  if (ns.count == 0) return {};
  return {{"min", to_seconds(ns.min)},
          {"mean", to_seconds(ns.sum / ns.count)},
          {"max", to_seconds(ns.max)}};
}

Json allocation(const AllocationPattern& pattern) {
  Json json{{"site", site_json(pattern.site)}, {"other", pattern.other}, {"kind", pattern.kind}};
  add_pace(json, pattern.calls);
  add_bytes(json, pattern.bytes);
  json["sizes"] = list(pattern.sizes.most_frequent_first(), [](const auto& size) {
    return Json{{"bytes", size.value}, {"count", size.count}};
  });
  json["other_sizes"] = pattern.sizes.other;
  json["lifetime_s"] = lifetime(pattern.lifetime_ns);
  json["churn"] = {{"frees", pattern.lifetime_ns.count},
                   {"bytes", pattern.freed_bytes},
                   {"host_s", or_null(pattern.free_host_s)}};
  json["live_blocks"] = or_null(pattern.live_blocks);
  json["live_bytes"] = or_null(pattern.live_bytes);
  json["pool_hits"] = pattern.pool_hits;
  return json;
}

Json occupancy(const std::optional<kernel::Occupancy>& occupancy) {
  if (!occupancy) return {};
  return {{"share", occupancy->share()},
          {"warps", occupancy->warps},
          {"most_warps", occupancy->most_warps},
          {"limiter", kernel::name_of(occupancy->limiter)}};
}

Json launch(const LaunchPattern& pattern) {
  Json json{{"kind", pattern.kind},
            {"kernel", or_null(pattern.kernel.name)},
            {"symbol", or_null(pattern.kernel.symbol)}};
  add_pace(json, pattern.calls);
  json["shapes"] = list(pattern.shapes.most_frequent_first(), [](const auto& entry) {
    const timeline::Shape& shape = entry.value;
    return Json{{"grid", shape.grid},
                {"block", shape.block != decltype(shape.block){} ? Json(shape.block) : Json()},
                {"shared_bytes", shape.shared_bytes},
                {"count", entry.count}};
  });
  json["other_shapes"] = pattern.shapes.other;
  json["timed"] = pattern.timed;
  json["device_s"] = or_null(pattern.device_s);
  json["registers"] = or_null(pattern.traits.registers);
  json["occupancy"] = occupancy(pattern.traits.occupancy);
  json["analysis"] = or_null(std::string(pattern.traits.analysis));
  json["sites"] = list(pattern.sites, sampled_site);
  return json;
}

Json transfer(const TransferPattern& pattern) {
  Json json{{"direction", pattern.direction}};
  add_pace(json, pattern.calls);
  add_bytes(json, pattern.bytes);
  json["blocking"] = pattern.blocking;
  json["pageable"] = pattern.pageable;
  json["sites"] = list(pattern.sites, sampled_site);
  return json;
}

Json waits(const Report& report) {
  Json json;
  add_pace(json, report.waits);
  json["sites"] = list(report.wait_sites, sampled_site);
  return json;
}

Json recording(const Report& report) {
  Json json = counter_group(report, "recording.");
  json["events"] = report.events_written;
  json["events_dropped"] = report.events_dropped;
  return json;
}

}  // namespace

Json site_json(const timeline::Site& frames) {
  if (frames.empty()) return {};
  Json json = frame(frames.front());
  json["callers"] = list(std::span(frames).subspan(1), frame);
  return json;
}

Json aside_json(const AsideReason& aside) {
  return {{"reason", aside.name}, {"meaning", aside.meaning}, {"count", aside.count}};
}

std::string render_json(const Report& report) {
  Json json;
  json["schema"] = kSchema;
  json["mode"] = report.mode;
  json["final"] = report.final;
  json["complete"] = report.gaps.empty();
  json["incomplete_reasons"] = report.gaps;
  json["started"] = report.start_unix_ns != 0 ? Json(calendar_time(report.start_unix_ns)) : Json();
  json["duration_s"] = report.duration_s;
  json["basis"] = kBasis;
  json["processes"] =
      list(report.processes, [&](const Process& p) { return process(p, report.host_of(p.node)); });
  json["devices"] = list(report.devices, device);
  json["totals"] = totals(report);
  json["pool"] = pool(report);
  json["overlap"] = overlap(report);
  json["findings"] = findings_json(report);
  json["time"] = time_json(report);
  add_parallel_json(report, json);
  json["kill_impact"] = kill_impact_json(report);
  json["calls"] = list(report.calls, call);
  json["allocations"] = list(report.allocations, allocation);
  json["launches"] = list(report.launches, launch);
  json["transfers"] = list(report.transfers, transfer);
  json["waits"] = waits(report);
  json["recording"] = recording(report);
  json["counters"] = report.counters;
  if (!report.has_totals()) {
    for (const char* key : {"totals", "pool", "overlap", "waits", "recording"}) json[key] = nullptr;
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace gpuopt::report

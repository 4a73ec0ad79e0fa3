#include "analysis/report/parallel_sections.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/report/wording.hpp"
#include "analysis/timeline/clock.hpp"

namespace gpuopt::report {
namespace {

using timeline::Gauge;
using timeline::LoadTimes;
using timeline::RunSummary;
using timeline::to_seconds;

constexpr std::size_t kMostRows = 32;

double units(std::uint64_t thousandths) {
  return static_cast<double>(thousandths) / 1000;
}

std::string time_of(const RankRow& row, std::uint64_t LoadTimes::*figure) {
  return row.times ? duration(to_seconds(*row.times.*figure)) : "unknown";
}

TableRow rank_row(const RankRow& row) {
  return {{row.rank >= 0 ? std::to_string(row.rank) : "-",
           row.device ? std::to_string(*row.device) : "-", number(row.launches),
           bytes(row.peak_bytes), time_of(row, &LoadTimes::compute_ns),
           time_of(row, &LoadTimes::communication_ns), time_of(row, &LoadTimes::exposed_ns),
           row.times ? percent(row.times->busy_ns, row.times->span_ns) : "unknown",
           if_known(row.step_s), row.host}};
}

TableRow sensor_row(const timeline::SensorLog& log, std::size_t index) {
  const auto known = [](const Gauge& gauge, auto text) -> std::string {
    return gauge.is_known() ? text(gauge) : "unknown";
  };
  const auto clock = [](const Gauge& gauge) { return fmt::format("{:.0f} MHz", gauge.mean()); };
  const std::optional<double> watts = log.mean_watts();
  TableRow row{
      {std::to_string(index),
       known(log.utilisation, [](auto& use) { return fmt::format("{:.0f}%", use.mean() / 10); }),
       known(log.memory_bytes, [](auto& used) { return bytes(used.readings.max); }),
       known(log.core_mhz, clock), known(log.memory_mhz, clock),
       known(log.millicelsius,
             [](auto& heat) { return fmt::format("{:.0f} C", units(heat.readings.max)); }),
       known(log.throttled, [](auto& on) { return percent(on.readings.sum, on.readings.count); }),
       watts ? fmt::format("{:.0f} W", *watts) : "unknown",
       log.millijoules > 0U ? timeline::energy(units(log.millijoules.value_or(0))) : "unknown",
       log.host}};
  if (!log.throttle_reasons.empty())
    row.notes.push_back(fmt::format("held back by: {}", fmt::join(log.throttle_reasons, ", ")));
  return row;
}

std::string describe(const timeline::Efficiency& efficiency) {
  const bool is_weak = efficiency.scaling == timeline::Scaling::kWeak;
  std::string text = fmt::format(
      "{:.0f}% efficient, {}; {} scaling, with the same work for {}", 100 * efficiency.share,
      efficiency.share < timeline::kPoorEfficiency   ? "which is poor"
      : efficiency.share < timeline::kGoodEfficiency ? "short of the aim of 85%"
                                                     : "which is good",
      is_weak ? "weak" : "strong", is_weak ? "each device" : "the whole job");
  return efficiency.is_assumed ? text + " (assumed; --scaling chooses)" : text;
}

}  // namespace

std::string describe_hosts(const Report& report) {
  if (report.nodes.size() < 2) return report.host;
  return report.host + " and " +
         (report.nodes.size() == 2 ? report.nodes[1].host
                                   : counted(report.nodes.size() - 1, "more node"));
}

Section comparison_section(const Report& report) {
  Section section{.title = "Against the baseline",
                  .columns = {{""}, {"baseline", true}, {"this run", true}, {"ratio"}}};
  const std::optional<Comparison>& comparison = report.parallel.comparison;
  if (!comparison) return section;
  section.facts = {
      {"baseline", comparison->baseline.folder},
      {"speed", comparison->speed ? fmt::format("{:.2f} times the baseline's", *comparison->speed)
                                  : "unknown until both have ended"}};
  if (comparison->efficiency)
    section.facts.emplace_back("scaling", describe(*comparison->efficiency));
  const auto add = [&](const char* label, std::uint64_t RunSummary::*figure, auto text) {
    const std::uint64_t before = comparison->baseline.*figure;
    const std::uint64_t now = report.parallel.run.*figure;
    section.rows.push_back(
        {{label, before != 0 ? text(before) : "unknown", now != 0 ? text(now) : "unknown",
          before != 0 && now != 0 ? fmt::format("{:.2f}", units(now) / units(before)) : ""}});
  };
  const auto time = [](std::uint64_t ns) { return duration(to_seconds(ns)); };
  add("duration", &RunSummary::duration_ns, time);
  add("step", &RunSummary::step_ns, time);
  add("nodes", &RunSummary::nodes, number);
  add("devices", &RunSummary::devices, number);
  add("launches", &RunSummary::launches, number);
  add("peak of a process", &RunSummary::peak_bytes, [](std::uint64_t held) { return bytes(held); });
  add("power", &RunSummary::milliwatts,
      [](std::uint64_t power) { return fmt::format("{:.0f} W", units(power)); });
  add("energy", &RunSummary::millijoules,
      [](std::uint64_t used) { return timeline::energy(units(used)); });
  return section;
}

Section ranks_section(const Report& report) {
  Section section{.title = "Ranks",
                  .columns = {{"rank", true},
                              {"device", true},
                              {"launches", true},
                              {"peak", true},
                              {"compute", true},
                              {"communication", true},
                              {"not hidden", true},
                              {"busy", true},
                              {"step", true},
                              {"host"}}};
  std::vector<RankRow> rows = report.parallel.ranks;
  if (rows.size() < 2) return section;
  const std::optional<double>& imbalance = report.parallel.imbalance;
  section.facts = {
      {"imbalance", imbalance ? fmt::format("the most compute time is an estimated {:.0f}% over "
                                            "the mean",
                                            100 * *imbalance)
                              : "unknown"}};
  if (rows.size() > kMostRows) {
    std::ranges::stable_sort(rows, std::greater(), [](const RankRow& row) {
      return row.times.value_or(LoadTimes()).compute_ns;
    });
    section.footnote = fmt::format("... and {} with less compute time in report.json",
                                   number(rows.size() - kMostRows));
    rows.resize(kMostRows);
  }
  for (const RankRow& row : rows) section.rows.push_back(rank_row(row));
  return section;
}

Section communication_section(const Report& report) {
  Section section{
      .title = "Communication",
      .columns = {{"count", true}, {"bytes", true}, {"host time", true}, {"operation"}}};
  const Communication& all = report.parallel.communication;
  if (!all.took_place()) return section;
  section.facts = {
      {"device time", all.times
                          ? fmt::format("an estimated {} over all ranks, of which kernels hid {}",
                                        duration(to_seconds(all.times->communication_ns)),
                                        percent(all.times->communication_ns - all.times->exposed_ns,
                                                all.times->communication_ns))
                          : "unknown"}};
  for (const Collective& one : all.collectives) {
    section.rows.push_back({{number(one.calls.count), bytes(one.bytes),
                             duration(to_seconds(one.calls.host_ns)), std::string(one.name)}});
  }
  if (all.peer_copies != 0)
    section.rows.push_back({{number(all.peer_copies), bytes(all.peer_bytes), "-", "peer copy"}});
  return section;
}

Section sensors_section(const Report& report) {
  Section section{.title = "Sensors, of whole devices",
                  .columns = {{"device", true},
                              {"utilised", true},
                              {"most memory", true},
                              {"core", true},
                              {"memory", true},
                              {"hottest", true},
                              {"throttled", true},
                              {"power", true},
                              {"energy", true},
                              {"host"}}};
  if (report.devices.empty()) return section;
  for (std::size_t index = 0; index < report.devices.size(); ++index) {
    const std::optional<timeline::SensorLog>& log = report.devices[index].sensors;
    if (log && section.rows.size() < kMostRows) {
      section.rows.push_back(sensor_row(*log, index));
    } else if (log) {
      section.footnote = "... and more in report.json";
    }
  }
  const ParallelUse& use = report.parallel;
  std::string energy =
      use.run.millijoules != 0 ? timeline::energy(units(use.run.millijoules)) : "unknown";
  if (use.joules_per_step)
    energy += "; an estimated " + timeline::energy(*use.joules_per_step) + " a step";
  section.facts = {{"energy", section.rows.empty() ? "unknown: no sensor was read" : energy}};
  return section;
}

Section alerts_section(const Report& report) {
  Section section{"Alerts"};
  for (const findings::Finding* alert : report.alerts())
    section.facts.emplace_back(alert->rule->name, alert->evidence);
  return section;
}

}  // namespace gpuopt::report

#include "analysis/report/time_sections.hpp"

#include <fmt/format.h>

#include "analysis/report/wording.hpp"
#include "analysis/timeline/clock.hpp"

namespace gpuopt::report {
namespace {

using timeline::to_seconds;

constexpr std::size_t kMostRegions = 25;

std::string part_of_span(double seconds, const TimeUse& time) {
  if (seconds == 0 || time.span_s == 0) return "none";
  return fmt::format("{} ({:.0f}%)", duration(seconds), 100 * seconds / time.span_s);
}

std::string describe_step(const StepPace& step) {
  return fmt::format("{} of {} and {}", counted(step.count, "step"),
                     counted(step.launches, "launch", "launches"), duration(step.median_s));
}

std::string describe(const Bandwidth& row) {
  std::string direction(row.direction);
  std::ranges::replace(direction, '_', ' ');
  std::string text = fmt::format("{}{}: {}", direction, row.pageable ? ", pageable" : "",
                                 timeline::rate(row.bytes_per_s));
  if (row.peak_bytes_per_s) {
    text += fmt::format(", {:.0f}% of {} {}", 100 * row.bytes_per_s / *row.peak_bytes_per_s,
                        row.peak_is_assumed    ? "an assumed"
                        : row.peak_is_measured ? "the calibrated"
                                               : "the peak of",
                        timeline::rate(*row.peak_bytes_per_s));
  }
  return text + ", from " + counted(row.samples, "sample");
}

std::string why_untimed(const Report& report) {
  return report.timing_aside.empty() ? "too few launches were timed"
                                     : std::string(report.timing_aside.front().meaning);
}

Section time_section(const Report& report, const TimeUse& time) {
  Section section{"Where the time went"};
  const auto add = [&](const char* label, std::string text) {
    section.facts.emplace_back(label, std::move(text));
  };
  const auto part = [&](std::uint64_t ns) { return part_of_span(to_seconds(ns), time); };
  add("span", duration(time.span_s) + " from the first call to the last" +
                  (report.processes.size() > 1 ? fmt::format(", in process {}", time.pid) : ""));
  if (time.step) add("step", describe_step(*time.step) + " (the median)");
  add("allocating", part(time.host.allocating_ns));
  add("launching", part(time.host.launching_ns));
  add("copying", part(time.host.copying_ns));
  add("waiting", part(time.host.waiting_ns));
  add("elsewhere", part_of_span(time.elsewhere_s(), time));
  for (const DeviceLoad& device : time.devices) {
    add("device",
        fmt::format("kernels {}, transfers {}, idle {}", part_of_span(device.kernels_s, time),
                    part_of_span(device.transfers_s, time), part_of_span(device.idle_s, time)));
  }
  if (time.source.empty()) {
    add("device", "unknown: " + why_untimed(report));
  } else {
    add("timed by", time.is_exact ? "CUPTI; idle time is estimated"
                    : time.source == "cupti"
                        ? "CUPTI in part, so the device's times are estimated"
                        : "sampled events, so the device's times are estimated");
    for (const AsideReason& aside : report.timing_aside) add("note", std::string(aside.meaning));
  }
  for (const Bandwidth& row : time.bandwidth) add("bandwidth", describe(row));
  return section;
}

Section regions_section(const TimeUse& time) {
  Section section{.title = "Regions",
                  .columns = {{"count", true},
                              {"host time", true},
                              {"launches", true},
                              {"device time", true},
                              {"name"}}};
  for (const RegionTime& region : time.regions) {
    if (section.rows.size() == kMostRegions) break;
    section.rows.push_back({{number(region.count), if_known(region.host_s), number(region.launches),
                             if_known(region.device_s), region.name}});
  }
  return section;
}

}  // namespace

void add_time_sections(const Report& report, std::vector<Section>& sections) {
  if (!report.time) return;
  sections.push_back(time_section(report, *report.time));
  sections.push_back(regions_section(*report.time));
  if (report.explanation.depth != Depth::kDeep) return;
  Section& hardware = sections.emplace_back(Section{"Memory hierarchy"});
  for (const auto& [label, text] : report.time->hierarchy) hardware.facts.emplace_back(label, text);
}

std::string describe_device_load(const Report& report) {
  if (!report.time || report.time->devices.empty() || report.time->span_s == 0) return "";
  const TimeUse& time = *report.time;
  double busy_s = 0;
  for (const DeviceLoad& device : time.devices) busy_s += device.busy_s;
  return fmt::format("busy an estimated {:.0f}% of {}",
                     100 * busy_s / static_cast<double>(time.devices.size()) / time.span_s,
                     duration(time.span_s));
}

}  // namespace gpuopt::report

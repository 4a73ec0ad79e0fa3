#include "analysis/report/sections.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/report/kill_wording.hpp"
#include "analysis/report/parallel_sections.hpp"
#include "analysis/report/time_sections.hpp"
#include "analysis/report/wording.hpp"
#include "analysis/timeline/clock.hpp"

namespace gpuopt::report {
namespace {

using protocol::Counter;
using timeline::to_seconds;

constexpr std::size_t kMaxRows = 25;
constexpr std::size_t kMaxNameBytes = 120;

Column figure(const char* title) {
  return {title, true};
}

template <typename Item>
Section table(const char* title, std::vector<Column> columns, const std::vector<Item>& items,
              auto row_of) {
  Section section{.title = title, .columns = std::move(columns)};
  for (std::size_t i = 0; i < std::min(items.size(), kMaxRows); ++i)
    section.rows.push_back(row_of(items[i]));
  if (items.size() > kMaxRows) {
    section.footnote =
        fmt::format("... and {} more in report.json", number(items.size() - kMaxRows));
  }
  return section;
}

std::string rate(const Pace& pace) {
  if (!pace.per_s) return "-";
  if (*pace.per_s < 100) return fmt::format("{:.3g}", *pace.per_s);
  // A state may hold any count, and converting one that does not fit is undefined.
  return number(static_cast<std::uint64_t>(std::min(*pace.per_s, 1e19)));
}

std::string size_range(const timeline::Spread& sizes) {
  if (sizes.count == 0) return "-";
  return sizes.min == sizes.max ? bytes(sizes.min) : bytes(sizes.min) + " to " + bytes(sizes.max);
}

void add_site_notes(const std::vector<SampledSite>& sites, std::vector<std::string>& notes) {
  for (const SampledSite& sampled : sites) {
    std::string note = "from " + describe(sampled.site.front());
    if (sampled.site.size() > 1) note += ", called by " + describe(sampled.site[1]);
    notes.push_back(note + ", " + counted(sampled.samples, "sample"));
  }
}

Section job_section(const Report& report) {
  Section section{"Job"};
  section.facts = {{"started", report.start_unix_ns != 0 ? calendar_time(report.start_unix_ns) +
                                                               " on " + describe_hosts(report)
                                                         : "unknown"},
                   {"duration", duration(report.duration_s) +
                                    (report.final ? "" : " so far; this report is not final")},
                   {"mode", std::string(report.mode)}};
  if (report.calls.empty())
    section.facts.emplace_back("calls",
                               report.lacks_processes ? "unknown" : "no GPU call was seen");
  for (std::size_t i = 0; i < std::min(report.gaps.size(), kMaxRows); ++i) {
    section.facts.emplace_back("incomplete", report.gaps[i]);
  }
  return section;
}

Section totals_section(const Report& report) {
  const auto count = [&](Counter id) { return number(report.counter(id)); };
  Section section{"Totals"};
  section.facts = {
      {"calls", fmt::format("{} ({} failed), {} of host time", number(report.all_calls.count),
                            number(report.all_calls.errors),
                            duration(to_seconds(report.all_calls.host_ns)))},
      {"device memory",
       fmt::format("{} allocated ({}), {} freed, peak {}", count(Counter::kAllocations),
                   bytes(report.counter(Counter::kAllocatedBytes)), count(Counter::kFrees),
                   bytes(report.peak))},
      {"pinned memory",
       fmt::format("{} allocated, {} freed, peak {}", count(Counter::kHostAllocations),
                   count(Counter::kHostFrees), bytes(report.pinned_peak))},
      {"launches",
       fmt::format("{} ({} of graphs)", count(Counter::kLaunches), count(Counter::kGraphLaunches))},
      {"copies", fmt::format("{} ({})", count(Counter::kCopies),
                             bytes(report.counter(Counter::kCopiedBytes)))},
      {"sets", count(Counter::kSets)},
      {"waits", count(Counter::kWaits)}};
  if (report.counter(Counter::kCaptured) != 0) {
    section.facts.emplace_back("captured into graphs", count(Counter::kCaptured));
  }
  if (report.counter(Counter::kUnwrapped) != 0) {
    section.facts.emplace_back("not watched",
                               counted(report.counter(Counter::kUnwrapped), "entry point"));
  }
  return section;
}

Section optimisation_section(const char* title, const std::string& outcome,
                             const Optimisation& state) {
  Section section{title, {{"outcome", outcome}}};
  for (const AsideReason& aside : state.aside) {
    section.facts.emplace_back("stood aside",
                               fmt::format("{}: {}", counted(aside.count, "time"), aside.meaning));
  }
  return section;
}

TableRow process_row(const Process& process) {
  const timeline::Identity& identity = process.identity;
  return {{std::to_string(identity.pid), identity.rank >= 0 ? std::to_string(identity.rank) : "-",
           duration(process.duration_s), number(process.calls), describe(process.ending),
           shortened(command_line(identity.command), kMaxNameBytes)}};
}

TableRow device_row(const Device& device, std::size_t index) {
  return {{std::to_string(index), device.api,
           device.total_bytes ? bytes(*device.total_bytes) : "unknown", bytes(device.program_peak),
           bytes(device.gpuopt_peak),
           device.name + (device.shares_host_memory ? " (shares the host's memory)" : "")}};
}

TableRow call_row(const timeline::NamedCall& call) {
  return {{number(call.total.count), number(call.total.errors),
           duration(to_seconds(call.total.host_ns)), call.name}};
}

TableRow allocation_row(const AllocationPattern& pattern) {
  const timeline::Spread& life = pattern.lifetime_ns;
  TableRow row{{number(pattern.calls.count), rate(pattern.calls), size_range(pattern.bytes),
                life.count != 0 ? duration(to_seconds(life.sum / life.count)) : "-",
                pattern.live_blocks ? number(*pattern.live_blocks) : "unknown",
                number(pattern.pool_hits), std::string(pattern.kind), describe_site(pattern)}};
  for (std::size_t i = 1; i < pattern.site.size(); ++i)
    row.notes.push_back("called by " + describe(pattern.site[i]));
  return row;
}

std::string describe_shape(const timeline::Shape& shape) {
  const std::string grid = extent(shape.grid[0], shape.grid[1], shape.grid[2]);
  const std::string block = extent(shape.block[0], shape.block[1], shape.block[2]);
  std::string text = shape.block == decltype(shape.block){}
                         ? grid + " work-items"
                         : fmt::format("grid {}, block {}", grid, block);
  if (shape.shared_bytes != 0) text += ", " + bytes(shape.shared_bytes) + " shared";
  return text;
}

std::string describe_occupancy(const KernelTraits& traits) {
  const kernel::Occupancy& fit = *traits.occupancy;
  return fmt::format(
      "{} of {} = {} of {} warps a multiprocessor, limited by {}; {} a thread, {} shared a block",
      counted(fit.blocks, "block"), counted(fit.warps_per_block, "warp"), fit.warps, fit.most_warps,
      kernel::name_of(fit.limiter), counted(traits.registers.value_or(0), "register"),
      bytes(traits.shared_bytes.value_or(0)));
}

TableRow launch_row(const LaunchPattern& pattern, Depth depth) {
  const KernelTraits& traits = pattern.traits;
  TableRow row{
      {number(pattern.calls.count), rate(pattern.calls), if_known(pattern.calls.host_s),
       if_known(pattern.device_s),
       traits.occupancy ? fmt::format("{:.0f}%", 100 * traits.occupancy->share()) : "unknown",
       shortened(describe_kernel(pattern), kMaxNameBytes)}};
  if (depth == Depth::kDeep && traits.occupancy) row.notes.push_back(describe_occupancy(traits));
  if (traits.analysis.starts_with("not")) row.notes.emplace_back(traits.analysis);
  for (const auto& shape : pattern.shapes.most_frequent_first()) {
    row.notes.push_back(describe_shape(shape.value) + ", " +
                        counted(shape.count, "launch", "launches"));
  }
  if (pattern.shapes.other != 0)
    row.notes.push_back("other shapes, " + counted(pattern.shapes.other, "launch", "launches"));
  add_site_notes(pattern.sites, row.notes);
  return row;
}

TableRow transfer_row(const TransferPattern& pattern) {
  std::string direction(pattern.direction);
  std::replace(direction.begin(), direction.end(), '_', ' ');
  TableRow row{{number(pattern.calls.count), bytes(pattern.bytes.sum), size_range(pattern.bytes),
                number(pattern.blocking), number(pattern.pageable), if_known(pattern.calls.host_s),
                direction}};
  add_site_notes(pattern.sites, row.notes);
  return row;
}

// The most device time first, and the most launches among those that have none.
Section kernels_section(const Report& report) {
  std::vector<const LaunchPattern*> kernels;
  kernels.reserve(report.launches.size());
  for (const LaunchPattern& pattern : report.launches) kernels.push_back(&pattern);
  std::ranges::stable_sort(kernels, std::greater(), &LaunchPattern::device_s);
  return table(kKernelsTitle,
               {figure("count"),
                figure("per s"),
                figure("host time"),
                figure("device time"),
                figure("occupancy"),
                {"kernel"}},
               kernels, [&](const LaunchPattern* pattern) {
                 return launch_row(*pattern, report.explanation.depth);
               });
}

Section waits_section(const Report& report) {
  Section section{.title = "Waits",
                  .columns = {figure("count"), figure("per s"), figure("host time"), {""}}};
  if (report.waits.count == 0) return section;
  TableRow row{{number(report.waits.count), rate(report.waits), if_known(report.waits.host_s),
                "all explicit waits"}};
  add_site_notes(report.wait_sites, row.notes);
  section.rows.push_back(std::move(row));
  return section;
}

}  // namespace

void make_printable(Section& section) {
  for (auto& [label, value] : section.facts) value = printable(value);
  for (TableRow& row : section.rows) {
    for (std::string& cell : row.cells) cell = printable(cell);
    for (std::string& note : row.notes) note = printable(note);
  }
}

std::vector<Section> build_sections(const Report& report) {
  std::vector<Section> sections{job_section(report), comparison_section(report)};
  sections.push_back(table("Processes",
                           {figure("pid"),
                            figure("rank"),
                            figure("time"),
                            figure("GPU calls"),
                            {"outcome"},
                            {"command"}},
                           report.processes, process_row));
  std::size_t devices = 0;
  sections.push_back(table("Devices",
                           {figure("device"),
                            {"api"},
                            figure("memory"),
                            figure("program's peak"),
                            figure("gpuopt's peak"),
                            {"name"}},
                           report.devices,
                           [&](const Device& device) { return device_row(device, devices++); }));
  sections.push_back(ranks_section(report));
  sections.push_back(sensors_section(report));
  sections.push_back(kill_section(report));
  sections.push_back(communication_section(report));
  add_time_sections(report, sections);
  if (!report.calls.empty()) {
    sections.push_back(totals_section(report));
    sections.push_back(optimisation_section("Pool", describe_pool(report), report.pool));
    sections.push_back(optimisation_section("Overlap", describe_overlap(report), report.overlap));
  }
  sections.push_back(table("Calls",
                           {figure("count"), figure("errors"), figure("host time"), {"name"}},
                           report.calls, call_row));
  sections.push_back(table("Allocations by site",
                           {figure("count"),
                            figure("per s"),
                            figure("size"),
                            figure("mean life"),
                            figure("live"),
                            figure("pool hits"),
                            {"kind"},
                            {"site"}},
                           report.allocations, allocation_row));
  sections.push_back(kernels_section(report));
  sections.push_back(table("Transfers",
                           {figure("count"),
                            figure("bytes"),
                            figure("size"),
                            figure("blocking"),
                            figure("pageable"),
                            figure("host time"),
                            {"direction"}},
                           report.transfers, transfer_row));
  sections.push_back(waits_section(report));
  std::erase_if(sections, [](const Section& section) {
    return section.facts.empty() && section.rows.empty();
  });
  for (Section& section : sections) make_printable(section);
  return sections;
}

}  // namespace gpuopt::report

#include "analysis/report/patterns.hpp"

#include <algorithm>
#include <tuple>

#include "analysis/timeline/clock.hpp"

namespace gpuopt::report {
namespace {

using timeline::Activity;
using timeline::JobView;
using timeline::kOverflow;
using timeline::minus_or_zero;
using timeline::numbered;
using timeline::ProcessModel;
using timeline::Site;

constexpr std::size_t kMaxSampledSites = 4;
constexpr std::string_view kMemoryKinds[] = {"device", "managed", "pinned", "registered"};
constexpr std::string_view kDirections[] = {"unknown", "host_to_device", "device_to_host",
                                            "device_to_device", "host_to_host"};

// A later release's recording may hold values that this one has no name for.
template <typename Enum, std::size_t Count>
std::string_view name_of(Enum value, const std::string_view (&names)[Count]) {
  const auto index = static_cast<std::size_t>(value);
  return index < Count ? names[index] : "unknown";
}

std::string identity_of(const Site& site) {
  std::string identity;
  for (const timeline::Frame& frame : site) {
    const bool by_line = frame.line != 0;
    identity.append(frame.function).append(1, '\0').append(by_line ? frame.file : frame.module);
    identity.append(1, '\0')
        .append(std::to_string(by_line ? frame.line : frame.offset))
        .append(1, '\0');
  }
  return identity;
}

Pace pace_of(const Activity& calls) {
  Pace pace{calls.count, timeline::to_seconds(calls.host_ns), std::nullopt};
  if (calls.count > 1 && calls.last_ns > calls.first_ns) {
    pace.per_s =
        static_cast<double>(calls.count - 1) / timeline::to_seconds(calls.last_ns - calls.first_ns);
  }
  return pace;
}

class SiteMerger {
 public:
  void add(const ProcessModel& process, const timeline::SiteSamples& samples) {
    for (const auto& entry : samples.entries) {
      const Site& site = numbered(process.patterns.sites, entry.value);
      if (site.empty()) continue;
      SampledSite& merged = sites_[identity_of(site)];
      if (merged.site.empty()) merged.site = site;
      merged.samples += entry.count;
    }
  }

  std::vector<SampledSite> take_most_sampled() {
    std::vector<SampledSite> sites;
    sites.reserve(sites_.size());
    for (auto& [identity, site] : sites_) sites.push_back(std::move(site));
    std::stable_sort(sites.begin(), sites.end(), [](const SampledSite& a, const SampledSite& b) {
      return a.samples > b.samples;
    });
    sites.resize(std::min(sites.size(), kMaxSampledSites));
    return sites;
  }

 private:
  std::map<std::string, SampledSite> sites_;
};

template <typename Pattern>
struct Row {
  Pattern pattern;
  Activity calls;
  SiteMerger sites;
};

template <typename Key, typename Pattern>
std::vector<Pattern> most_calls_first(std::map<Key, Row<Pattern>>& rows) {
  std::vector<Pattern> patterns;
  patterns.reserve(rows.size());
  for (auto& entry : rows) {
    Row<Pattern>& row = entry.second;
    row.pattern.calls = pace_of(row.calls);
    if constexpr (requires { row.pattern.sites; })
      row.pattern.sites = row.sites.take_most_sampled();
    patterns.push_back(std::move(row.pattern));
  }
  std::stable_sort(patterns.begin(), patterns.end(), [](const Pattern& a, const Pattern& b) {
    return a.calls.count > b.calls.count;
  });
  return patterns;
}

std::vector<AllocationPattern> merge_allocations(const JobView& job) {
  std::map<std::tuple<std::string, bool, protocol::MemoryKind>, Row<AllocationPattern>> rows;
  bool lost_any = false;
  for (const ProcessModel* process : job.processes) {
    lost_any |= process->lost_records() != 0;
    for (const timeline::AllocationStats& stats : process->patterns.allocations) {
      const Site& site = numbered(process->patterns.sites, stats.site);
      auto& row = rows[{identity_of(site), stats.site == kOverflow, stats.kind}];
      row.calls.merge(stats.calls);
      AllocationPattern& pattern = row.pattern;
      if (pattern.site.empty()) pattern.site = site;
      pattern.other = stats.site == kOverflow;
      pattern.kind = name_of(stats.kind, kMemoryKinds);
      pattern.bytes.merge(stats.bytes);
      pattern.sizes.merge(stats.sizes);
      pattern.pool_hits += stats.pool_hits;
      pattern.lifetime_ns.merge(stats.lifetime_ns);
      pattern.freed_bytes += stats.freed_bytes;
      *pattern.free_host_s += timeline::to_seconds(stats.free_host_ns);
    }
  }
  std::vector<AllocationPattern> patterns = most_calls_first(rows);
  if (lost_any) return patterns;  // a lost free would look like a leak
  for (AllocationPattern& pattern : patterns) {
    pattern.live_blocks = minus_or_zero(pattern.calls.count, pattern.lifetime_ns.count);
    pattern.live_bytes = minus_or_zero(pattern.bytes.sum, pattern.freed_bytes);
  }
  return patterns;
}

std::string_view kind_of(std::uint32_t kernel, bool graph) {
  return graph ? "graph" : kernel == kOverflow ? "other" : "kernel";
}

KernelTraits traits_of(const ProcessModel& process, std::uint32_t number) {
  const kernel::Profile profile = kernel::profile_of(process, number);
  return {profile.registers, profile.shared_bytes, profile.occupancy, profile.analysis};
}

std::vector<LaunchPattern> merge_launches(const JobView& job) {
  std::map<std::pair<std::string_view, std::string_view>, Row<LaunchPattern>> rows;
  for (const ProcessModel* process : job.processes) {
    for (const timeline::LaunchStats& stats : process->patterns.launches) {
      const timeline::Kernel& kernel = numbered(process->patterns.kernels, stats.kernel);
      const std::string_view kind = kind_of(stats.kernel, stats.graph);
      auto& row = rows[{kind, kernel.symbol}];
      row.calls.merge(stats.calls);
      row.sites.add(*process, stats.sites);
      row.pattern.kind = kind;
      row.pattern.kernel = kernel;
      row.pattern.shapes.merge(stats.shapes);
      if (kind == "kernel" && row.pattern.traits.analysis.empty())
        row.pattern.traits = traits_of(*process, stats.kernel);
    }
    // CUPTI also times the kernels of graphs, which no call launched.
    for (const timeline::KernelTime& time : process->time.kernels) {
      if (time.samples == 0) continue;
      const timeline::Kernel& kernel = numbered(process->patterns.kernels, time.kernel);
      const std::string_view kind = kind_of(time.kernel, time.graph);
      LaunchPattern& pattern = rows[{kind, kernel.symbol}].pattern;
      pattern.kind = kind;
      pattern.kernel = kernel;
      pattern.timed += time.samples;
      if (const std::uint64_t device_ns = process->device_ns(time); device_ns != 0)
        pattern.device_s = pattern.device_s.value_or(0) + timeline::to_seconds(device_ns);
    }
  }
  return most_calls_first(rows);
}

std::vector<TransferPattern> merge_transfers(const JobView& job) {
  std::map<std::string_view, Row<TransferPattern>> rows;
  for (const ProcessModel* process : job.processes) {
    for (const timeline::TransferStats& stats : process->patterns.transfers) {
      const std::string_view direction = name_of(stats.direction, kDirections);
      auto& row = rows[direction];
      row.calls.merge(stats.calls);
      row.sites.add(*process, stats.sites);
      row.pattern.direction = direction;
      row.pattern.bytes.merge(stats.bytes);
      row.pattern.blocking += stats.blocking;
      row.pattern.pageable += stats.pageable;
    }
  }
  return most_calls_first(rows);
}

void forget_host_times(Report& report) {
  for (AllocationPattern& pattern : report.allocations)
    pattern.calls.host_s = pattern.free_host_s = std::nullopt;
  for (LaunchPattern& pattern : report.launches) pattern.calls.host_s.reset();
  for (TransferPattern& pattern : report.transfers) pattern.calls.host_s.reset();
  report.waits.host_s.reset();
}

}  // namespace

std::string_view name_of(protocol::Direction direction) {
  return name_of(direction, kDirections);
}

void merge_patterns(const JobView& job, Report& report) {
  report.allocations = merge_allocations(job);
  report.launches = merge_launches(job);
  report.transfers = merge_transfers(job);
  Activity waits;
  SiteMerger wait_sites;
  for (const ProcessModel* process : job.processes) {
    waits.merge(process->patterns.waits);
    wait_sites.add(*process, process->patterns.wait_sites);
  }
  report.waits = pace_of(waits);
  report.wait_sites = wait_sites.take_most_sampled();
  const auto is_injected = [](const ProcessModel* process) { return process->identity.injected; };
  if (std::ranges::any_of(job.processes, is_injected)) forget_host_times(report);
}

}  // namespace gpuopt::report

#include "analysis/report/report_model.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/findings/ranking.hpp"
#include "analysis/report/patterns.hpp"
#include "analysis/timeline/clock.hpp"
#include "analysis/timeline/devices.hpp"

namespace gpuopt::report {
namespace {

using timeline::EndKind;
using timeline::JobView;
using timeline::minus_or_zero;
using timeline::ProcessModel;
using timeline::to_seconds;

std::string_view mode_name(protocol::Mode mode) {
  switch (mode) {
    case protocol::Mode::kOff:
      return "off";
    case protocol::Mode::kObserve:
      return "observe";
    case protocol::Mode::kSafe:
      return "safe";
    case protocol::Mode::kFast:
      return "fast";
  }
  return "unknown";
}

// The most that the processes alive at any one moment can have held.
class PeakFinder {
 public:
  void add(const ProcessModel& process, std::uint64_t peak) {
    if (peak == 0) return;
    changes_.push_back({process.identity.start_ns, true, peak});
    if (!process.running()) {
      changes_.push_back({std::max(process.end_ns, process.identity.start_ns + 1), false, peak});
    }
  }

  Peak find() {
    std::sort(changes_.begin(), changes_.end(), [](const Change& a, const Change& b) {
      return std::pair(a.time_ns, a.starts) < std::pair(b.time_ns, b.starts);
    });
    Peak peak;
    std::uint64_t held = 0;
    for (const Change& change : changes_) {
      held = change.starts ? held + change.bytes : held - change.bytes;
      if (held > peak.bytes) peak = {held, held != change.bytes};
    }
    return peak;
  }

 private:
  struct Change {
    std::uint64_t time_ns;
    bool starts;
    std::uint64_t bytes;
  };
  std::vector<Change> changes_;
};

Peak peak_of(const JobView& job, timeline::Level timeline::Totals::*level) {
  PeakFinder finder;
  for (const ProcessModel* process : job.processes)
    finder.add(*process, (process->totals.*level).peak);
  return finder.find();
}

Device merge_device(const std::vector<timeline::DeviceUse>& uses, const timeline::JobState& job) {
  const timeline::DeviceState& first = *uses.front().device;
  Device device;
  device.api = first.api;
  device.name = first.name;
  device.host = job.host_of(uses.front().process->node);
  const std::string uuid = timeline::uuid_text(first.uuid);
  if (!uuid.empty()) device.uuid = uuid;
  if (first.total_bytes != 0) device.total_bytes = first.total_bytes;
  device.shares_host_memory = first.shares_host_memory;
  PeakFinder program;
  PeakFinder own;
  for (const timeline::DeviceUse& use : uses) {
    program.add(*use.process, use.device->live_bytes.peak);
    own.add(*use.process, use.device->own_bytes.peak);
    if (device.pci_address.empty()) device.pci_address = timeline::pci_address_of(use);
  }
  const auto log = std::ranges::find_if(job.sensors, [&](const timeline::SensorLog& one) {
    return one.host == device.host &&
           ((!uuid.empty() && one.uuid == uuid) ||
            (!one.pci_address.empty() && one.pci_address == device.pci_address));
  });
  if (log != job.sensors.end()) device.sensors = *log;
  device.program_peak = program.find();
  device.gpuopt_peak = own.find();
  return device;
}

void merge_calls(const JobView& job, Report& report) {
  std::map<std::string, timeline::CallTotal> by_name;
  for (const ProcessModel* process : job.processes) {
    for (const timeline::NamedCall& call : process->totals.calls) {
      by_name[call.name].merge(call.total);
      report.all_calls.merge(call.total);
    }
  }
  for (const auto& [name, total] : by_name) report.calls.push_back({name, total});
  std::stable_sort(report.calls.begin(), report.calls.end(),
                   [](const auto& a, const auto& b) { return a.total.host_ns > b.total.host_ns; });
}

std::vector<AsideReason> reasons_under(const Report& report, std::string_view prefix) {
  std::vector<AsideReason> reasons;
  for (const protocol::CounterInfo& info : protocol::kCounters) {
    const auto found = report.counters.find(info.name);
    if (info.name.starts_with(prefix) && found != report.counters.end() && found->second != 0) {
      reasons.push_back({info.name.substr(prefix.size()), info.meaning, found->second});
    }
  }
  std::stable_sort(reasons.begin(), reasons.end(),
                   [](const AsideReason& a, const AsideReason& b) { return a.count > b.count; });
  return reasons;
}

Optimisation optimisation(const JobView& job, const Report& report, std::string_view prefix,
                          bool timeline::Identity::*enabled) {
  Optimisation result;
  for (const ProcessModel* process : job.processes) {
    if (!process->made_gpu_calls()) continue;
    const bool on = process->identity.*enabled && protocol::optimises(process->identity.mode);
    result.enabled = on || result.enabled.value_or(false);
  }
  result.aside = reasons_under(report, prefix);
  return result;
}

void add_gaps(const ProcessModel& process, const timeline::JobState& job,
              std::vector<std::string>& gaps) {
  std::string pid = std::to_string(process.identity.pid);
  if (!job.nodes.empty()) pid += " on " + job.host_of(process.node);
  if (process.ending.kind == EndKind::kKilled)
    gaps.push_back(fmt::format("process {} was killed", pid));
  if (process.ending.kind == EndKind::kUnseen) {
    const std::string& why = process.ending.reason;
    gaps.push_back(
        fmt::format("process {} could not be seen{}{}", pid, why.empty() ? "" : ": ", why));
  }
  if (const std::uint64_t lost = process.lost_records(); lost != 0) {
    gaps.push_back(fmt::format(
        "process {} lost {} of its records; totals are exact, patterns are not", pid, lost));
  }
}

void add_nodes(const timeline::JobState& job, Report& report) {
  report.nodes = job.nodes;
  if (job.nodes.empty()) report.nodes.push_back({"", job.host, job.final});
  for (const timeline::Node& node : report.nodes) {
    if (node.is_quiet) report.gaps.push_back(node.host + " has gone quiet");
  }
  if (report.nodes.size() < job.launch.nodes)
    report.gaps.emplace_back("some of the job's nodes have not written to its folder");
}

Process describe(const ProcessModel& model, const timeline::JobState& job) {
  const std::uint64_t end_ns = model.running() ? job.as_of_ns : model.end_ns;
  Process process{.identity = model.identity,
                  .ending = model.ending,
                  .start_s = to_seconds(minus_or_zero(model.identity.start_ns, job.start_ns)),
                  .duration_s = to_seconds(minus_or_zero(end_ns, model.identity.start_ns)),
                  .peak_bytes = model.totals.device_bytes.peak,
                  .node = model.node};
  for (const timeline::NamedCall& call : model.totals.calls) process.calls += call.total.count;
  return process;
}

}  // namespace

std::uint64_t Report::counter(protocol::Counter id) const {
  const auto found = counters.find(protocol::kCounters[static_cast<std::size_t>(id)].name);
  return found == counters.end() ? 0 : found->second;
}

const Process* Report::leader() const {
  if (processes.empty()) return nullptr;
  const auto root =
      std::ranges::find_if(processes, [](const Process& p) { return p.identity.root; });
  const Process& first = root != processes.end() ? *root : processes.front();
  return &*std::find_if(processes.rbegin(), processes.rend(), [&](const Process& p) {
    return p.identity.pid == first.identity.pid && p.node == first.node;
  });
}

std::vector<const findings::Finding*> Report::alerts() const {
  std::vector<const findings::Finding*> raised;
  for (const findings::Finding& finding : findings) {
    if (finding.rule->alert != nullptr && (finding.holds_now || !running))
      raised.push_back(&finding);
  }
  return raised;
}

Report build_report(const JobView& job) {
  Report report;
  report.mode = mode_name(job.state.mode);
  report.host = job.state.host;
  report.launch = job.state.launch;
  add_nodes(job.state, report);
  report.final = job.state.final;
  report.running = job.state.running;
  report.start_unix_ns = job.state.start_unix_ns;
  report.start_ns = job.state.start_ns;
  report.duration_s = to_seconds(minus_or_zero(job.state.as_of_ns, job.state.start_ns));
  for (const ProcessModel* process : job.processes) {
    report.processes.push_back(describe(*process, job.state));
    add_gaps(*process, job.state, report.gaps);
    for (const auto& [name, value] : process->totals.counters) report.counters[name] += value;
    report.events_written += process->events_written;
    report.events_dropped += process->events_dropped;
  }
  for (const auto& uses : timeline::uses_by_device(job))
    report.devices.push_back(merge_device(uses, job.state));
  merge_calls(job, report);
  if (report.counters.empty()) {
    for (const protocol::CounterInfo& info : protocol::kCounters)
      report.counters.emplace(info.name, 0);
  }
  report.peak = peak_of(job, &timeline::Totals::device_bytes);
  report.pinned_peak = peak_of(job, &timeline::Totals::pinned_bytes);
  report.cached_peak = peak_of(job, &timeline::Totals::cached_bytes);
  report.pool = optimisation(job, report, "pool.aside.", &timeline::Identity::pool_enabled);
  report.overlap =
      optimisation(job, report, "overlap.aside.", &timeline::Identity::overlap_enabled);
  merge_patterns(job, report);
  report.time = time_use_of(job);
  report.timing_aside = reasons_under(report, "timing.aside.");
  report.parallel = parallel_use_of(job);
  report.findings = findings::find_and_rank(job);
  report.kill_impact = checkpoint::assess_kill(job);
  return report;
}

}  // namespace gpuopt::report

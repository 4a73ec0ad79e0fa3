#pragma once

// What every view shows: the processes of a job, merged. An empty optional means unknown.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/checkpoint/kill_impact.hpp"
#include "analysis/report/explanation.hpp"
#include "analysis/report/parallel_use.hpp"
#include "analysis/report/time_use.hpp"
#include "analysis/timeline/job_model.hpp"

namespace gpuopt::report {

struct Process {
  timeline::Identity identity;
  timeline::Ending ending;
  double start_s = 0;  // after the job's
  double duration_s = 0;
  std::uint64_t calls = 0;
  std::uint64_t peak_bytes = 0;
  std::uint32_t node = 0;
};

// Each process measures its own peak. Those of processes that ran together need not coincide.
struct Peak {
  std::uint64_t bytes = 0;
  bool upper_bound = false;
};

struct Device {
  std::string api;
  std::string name;
  std::optional<std::string> uuid;
  std::optional<std::uint64_t> total_bytes;
  bool shares_host_memory = false;
  Peak program_peak;
  Peak gpuopt_peak;
  std::string host;
  std::string pci_address;
  std::optional<timeline::SensorLog> sensors;
};

struct SampledSite {
  timeline::Site site;
  std::uint64_t samples = 0;
};

// Calls of one sort.
struct Pace {
  std::uint64_t count = 0;
  std::optional<double> host_s = 0;
  std::optional<double> per_s;  // from the first to the last
};

struct AllocationPattern {
  timeline::Site site;
  bool other = false;  // all sites that did not fit the table
  std::string_view kind;
  Pace calls;
  timeline::Spread bytes;
  timeline::Tally<std::uint64_t, 8> sizes;
  std::uint64_t pool_hits = 0;
  timeline::Spread lifetime_ns;
  std::uint64_t freed_bytes = 0;
  std::optional<double> free_host_s = 0;
  std::optional<std::uint64_t> live_blocks;
  std::optional<std::uint64_t> live_bytes;
};

// In the shape in which it was launched most often.
struct KernelTraits {
  std::optional<std::uint32_t> registers;
  std::optional<std::uint64_t> shared_bytes;
  std::optional<kernel::Occupancy> occupancy;
  std::string_view analysis;
};

struct LaunchPattern {
  std::string_view kind;  // "kernel", "graph", or "other" for all that did not fit the table
  timeline::Kernel kernel;
  Pace calls;
  timeline::Tally<timeline::Shape, 8> shapes;
  std::vector<SampledSite> sites;
  std::uint64_t timed = 0;
  std::optional<double> device_s;
  KernelTraits traits;
};

struct TransferPattern {
  std::string_view direction;
  Pace calls;
  timeline::Spread bytes;
  std::uint64_t blocking = 0;
  std::uint64_t pageable = 0;
  std::vector<SampledSite> sites;
};

struct AsideReason {
  std::string_view name;
  std::string_view meaning;
  std::uint64_t count = 0;
};

struct Optimisation {
  std::optional<bool> enabled;     // unknown when no process used a GPU
  std::vector<AsideReason> aside;  // most frequent first
};

struct Report {
  std::string_view mode;
  std::string host;                   // the first node's
  std::vector<timeline::Node> nodes;  // at least that one
  timeline::Launch launch;
  bool final = false;
  bool running = false;
  std::vector<std::string> gaps;  // why it is not complete
  bool lacks_processes = false;   // the recording is damaged, and some are left out
  bool lacks_checkpoints = false;
  std::uint64_t start_unix_ns = 0;  // 0 when unknown
  std::uint64_t start_ns = 0;
  double duration_s = 0;

  std::vector<Process> processes;
  std::vector<Device> devices;
  std::vector<timeline::NamedCall> calls;  // most host time first
  timeline::CallTotal all_calls;
  std::map<std::string, std::uint64_t, std::less<>> counters;
  Peak peak;
  Peak pinned_peak;
  Peak cached_peak;
  Optimisation pool;
  Optimisation overlap;

  // Each has the most calls first.
  std::vector<AllocationPattern> allocations;
  std::vector<LaunchPattern> launches;
  std::vector<TransferPattern> transfers;
  Pace waits;
  std::vector<SampledSite> wait_sites;

  std::optional<TimeUse> time;
  std::vector<AsideReason> timing_aside;
  ParallelUse parallel;
  std::vector<findings::Finding> findings;  // ranked
  Explanation explanation;

  checkpoint::KillImpact kill_impact;
  std::uint64_t events_written = 0;
  std::uint64_t events_dropped = 0;

  std::uint64_t counter(protocol::Counter id) const;
  bool has_totals() const { return !lacks_processes || !processes.empty(); }
  // The job's first process, or what it last became by exec. Null when none is listed.
  const Process* leader() const;
  const std::string& host_of(std::uint32_t node) const {
    return node < nodes.size() ? nodes[node].host : host;
  }
  // Of the findings: those that hold now while the job runs, and then all that were raised.
  std::vector<const findings::Finding*> alerts() const;
};

Report build_report(const timeline::JobView& job);

}  // namespace gpuopt::report

#pragma once

// All that is known of a job, in bounded space for each process. A report is a function of this
// alone, and the recording stores all of it. Its text is valid UTF-8.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/timeline/checkpoint_state.hpp"
#include "analysis/timeline/kernel_facts.hpp"
#include "analysis/timeline/launch.hpp"
#include "analysis/timeline/process_facts.hpp"
#include "analysis/timeline/run_summary.hpp"
#include "analysis/timeline/sensor_log.hpp"
#include "analysis/timeline/tally.hpp"
#include "analysis/timeline/time_model.hpp"

namespace gpuopt::timeline {

// Empty text and line 0 mean unknown.
struct Frame {
  std::string function{};
  std::string file{};
  std::uint32_t line = 0;
  std::string module{};
  std::uint64_t offset = 0;  // of the call, as an address in the module's file

  bool operator==(const Frame&) const = default;
};

// The program's own frame, then a few callers. Empty when unknown.
using Site = std::vector<Frame>;

// Site and kernel numbers count from 1, in the process's tables.
inline constexpr std::uint32_t kUnknown = 0;
inline constexpr std::uint32_t kOverflow = 0xffffffff;  // the table was full

// An empty item for a number that the table lacks.
template <typename Item>
const Item& numbered(const std::vector<Item>& table, std::uint32_t number) {
  static const Item unknown{};
  return number >= 1 && number <= table.size() ? table[number - 1] : unknown;
}

using SiteSamples = Tally<std::uint32_t, 8>;

// Calls of one sort: when they were made, and the host's time inside them.
struct Activity {
  std::uint64_t count = 0;
  std::uint64_t host_ns = 0;
  std::uint64_t first_ns = 0;
  std::uint64_t last_ns = 0;

  void merge(const Activity& more) {
    if (more.count == 0) return;
    first_ns = count == 0 ? more.first_ns : std::min(first_ns, more.first_ns);
    last_ns = std::max(last_ns, more.last_ns);
    count += more.count;
    host_ns += more.host_ns;
  }
};

struct AllocationStats {
  std::uint32_t site = kUnknown;
  protocol::MemoryKind kind = protocol::MemoryKind::kDevice;
  Activity calls;
  Spread bytes;
  Tally<std::uint64_t, 8> sizes;
  std::uint64_t pool_hits = 0;
  Spread lifetime_ns;  // one for each block freed
  std::uint64_t freed_bytes = 0;
  std::uint64_t free_host_ns = 0;
};

struct Shape {
  std::array<std::uint32_t, 3> grid{};
  std::array<std::uint32_t, 3> block{};
  std::uint32_t shared_bytes = 0;

  // By element, or each launch would call memcmp twice.
  bool operator==(const Shape& other) const {
    std::uint32_t difference = shared_bytes ^ other.shared_bytes;
    for (std::size_t axis = 0; axis < grid.size(); ++axis)
      difference |= (grid[axis] ^ other.grid[axis]) | (block[axis] ^ other.block[axis]);
    return difference == 0;
  }
};

struct Kernel {
  std::string symbol;
  std::string name;  // demangled
};

struct LaunchStats {
  std::uint32_t kernel = kUnknown;
  bool graph = false;
  Activity calls;
  Tally<Shape, 8> shapes;
  SiteSamples sites;
};

struct TransferStats {
  protocol::Direction direction = protocol::Direction::kUnknown;
  Activity calls;
  Spread bytes;
  std::uint64_t blocking = 0;
  std::uint64_t pageable = 0;
  SiteSamples sites;
};

// What the records add up to.
struct Patterns {
  std::vector<Site> sites;
  std::vector<Kernel> kernels;
  std::vector<AllocationStats> allocations;
  std::vector<LaunchStats> launches;
  std::vector<TransferStats> transfers;
  Activity waits;
  SiteSamples wait_sites;
  std::uint64_t bad_records = 0;
};

struct NamedCall {
  std::string name;
  CallTotal total;
};

// A Snapshot by names, so that it outlasts the tables of the release that took it.
struct Totals {
  std::map<std::string, std::uint64_t, std::less<>> counters;
  std::vector<NamedCall> calls;  // those that were made
  Level device_bytes;
  Level pinned_bytes;
  Level cached_bytes;
  std::vector<DeviceState> devices;

  std::uint64_t counter(protocol::Counter id) const {
    const auto found = counters.find(protocol::kCounters[static_cast<std::size_t>(id)].name);
    return found == counters.end() ? 0 : found->second;
  }
};

// Given to the device, and not yet waited for.
struct QueuedWork {
  std::uint64_t launches = 0;
  std::uint64_t transfers = 0;
};

struct ProcessModel {
  std::uint64_t id = 0;
  Identity identity;
  Ending ending;
  std::uint64_t end_ns = 0;
  bool wrote_checkpoint = false;
  Totals totals;
  Patterns patterns;
  KernelFacts kernel_facts;
  TimeModel time;
  std::optional<QueuedWork> queued;
  std::uint64_t events_written = 0;
  std::uint64_t events_dropped = 0;  // of those, no longer or never on disk

  std::uint32_t node = 0;  // once nodes are merged: an index into the job's

  bool running() const { return ending.kind == EndKind::kRunning; }
  bool made_gpu_calls() const { return !totals.calls.empty(); }
  std::uint64_t lost_records() const {
    return totals.counter(protocol::Counter::kLostRecords) + patterns.bad_records;
  }
  // CUPTI stayed to the end, and lost no more than a record in a thousand.
  bool has_exact_times() const {
    using enum protocol::Counter;
    return time.source == protocol::TimeSource::kCupti && totals.counter(kCuptiYielded) == 0 &&
           totals.counter(kCuptiRefused) == 0 &&
           totals.counter(kCuptiDropped) + lost_records() <= totals.counter(kCuptiRecords) / 1000;
  }
  std::uint64_t device_ns(const KernelTime& kernel) const {
    return has_exact_times() ? kernel.exact_ns : kernel.device_ns;
  }
};

// The values are stored in recordings.
enum class Role : std::uint8_t {
  kChild = 0,     // any other process of the job
  kWorker = 1,    // it uses a GPU or writes checkpoints, or is a peer rank
  kHelper = 2,    // a worker's descendant, such as a data loader
  kLauncher = 3,  // it started the ranks
  kParent = 4,    // another ancestor of a worker, such as a script
  kReader = 5,    // outside the job; it reads the job's logs
};

struct LivingProcess {
  std::int32_t pid = 0;
  std::uint64_t start_ticks = 0;
  std::int32_t rank = -1;
  Role role = Role::kChild;
  std::vector<std::string> command{};
  bool handles_term = false;
  std::optional<bool> is_preloaded{};  // it was started with the library in LD_PRELOAD
  std::uint32_t node = 0;              // as a ProcessModel's
};

// Who a kill would reach, as last seen while the job ran.
struct Census {
  std::string pid_space;
  std::string socket;  // the watcher's
  std::string folder;
  std::int32_t watcher_pid = 0;
  std::uint64_t first_ticks = 0;  // no process of the job is older
  std::vector<LivingProcess> processes;
  std::vector<LivingProcess> readers;
  std::uint64_t watcher_ticks = 0;
  bool holds_lock = true;  // on the file of pids; it takes none on a shared file system
};

// One watcher's part of a job that has several.
struct Node {
  std::string name;  // of its folder; empty for the first
  std::string host;
  bool final = false;
  bool is_quiet = false;  // it has not ended, and nothing recent is known of it
  std::int64_t clock_offset_ns = 0;
};

struct JobState {
  std::string host;
  protocol::Mode mode = protocol::Mode::kSafe;
  bool final = false;
  std::uint64_t start_ns = 0;
  std::uint64_t as_of_ns = 0;       // the job's end, or the moment of this state while it runs
  std::uint64_t start_unix_ns = 0;  // start_ns on the calendar
  bool running = false;
  CheckpointState checkpoints;
  Census census;
  std::vector<std::uint64_t> process_ids;  // those that the report lists
  Launch launch{};
  std::string clock{};               // equal for nodes that read the same one
  std::int64_t clock_offset_ns = 0;  // this node's clock less the first node's
  std::vector<SensorLog> sensors{};
  protocol::AlertLimits alert_limits{};
  std::optional<RunSummary> baseline{};

  // These are not stored.
  std::vector<Node> nodes{};  // empty unless several have been merged
  std::optional<Scaling> scaling{};

  const std::string& host_of(std::uint32_t node) const {
    return node < nodes.size() ? nodes[node].host : host;
  }
};

struct JobView {
  const JobState& state;
  std::vector<const ProcessModel*> processes;
};

struct SavedJob {
  JobState state;
  std::vector<ProcessModel> processes;

  JobView view() const {
    JobView job{state, {}};
    for (const ProcessModel& process : processes) job.processes.push_back(&process);
    return job;
  }
};

}  // namespace gpuopt::timeline

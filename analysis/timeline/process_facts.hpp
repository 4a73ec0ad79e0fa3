#pragma once

// What the watcher knows of a process besides its records. Times are CLOCK_MONOTONIC nanoseconds.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "interpose/protocol/counters.hpp"
#include "interpose/protocol/options.hpp"

namespace gpuopt::timeline {

// One program image: after an exec, the same pid is another process.
struct Identity {
  std::int32_t pid = 0;
  std::int32_t rank = -1;  // -1 outside a parallel launcher
  std::vector<std::string> command;
  std::uint64_t start_ns = 0;
  bool root = false;  // started by gpuopt-run
  protocol::Mode mode = protocol::Mode::kSafe;
  bool pool_enabled = false;
  bool overlap_enabled = false;
  std::vector<std::string> call_names;  // empty for a process without a segment
  // By the driver: its records tell of the device's work, and nothing of the host or of files.
  bool injected = false;
};

struct Level {
  std::uint64_t now = 0;
  std::uint64_t peak = 0;

  bool operator==(const Level&) const = default;
};

struct CallTotal {
  std::uint64_t count = 0;
  std::uint64_t errors = 0;
  std::uint64_t host_ns = 0;

  void merge(const CallTotal& more) {
    count += more.count;
    errors += more.errors;
    host_ns += more.host_ns;
  }
  bool operator==(const CallTotal&) const = default;
};

struct DeviceState {
  std::string api;
  std::string name;
  std::array<std::uint8_t, 16> uuid{};  // all 0 when unknown
  std::uint64_t total_bytes = 0;        // 0 when unknown
  bool shares_host_memory = false;
  Level live_bytes;  // the program's
  Level own_bytes;   // gpuopt's

  bool operator==(const DeviceState&) const = default;
};

// A segment's totals since its start, summed over its lanes.
struct Snapshot {
  std::array<std::uint64_t, protocol::kCounterCount> counters{};  // by protocol::Counter
  std::vector<CallTotal> calls;                                   // as Identity::call_names
  Level device_bytes;
  Level pinned_bytes;
  Level cached_bytes;
  std::vector<DeviceState> devices;

  bool operator==(const Snapshot&) const = default;
};

// The values are stored in recordings.
enum class EndKind : std::uint8_t {
  kRunning = 0,
  kExited = 1,
  kExec = 2,
  kKilled = 3,  // ended without passing through exit, _exit or exec
  kUnseen = 4,  // it ended, and gpuopt could not see into it
};

struct Ending {
  EndKind kind = EndKind::kRunning;
  std::optional<std::int32_t> exit_status{};
  std::string reason{};  // kUnseen: why, as a clause such as "it is statically linked"
  int signal = 0;        // kKilled: which, if that is known
};

}  // namespace gpuopt::timeline

#pragma once

// Where one process's time went, as far as its calls have been analysed.

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/timeline/tally.hpp"
#include "interpose/protocol/timeline_records.hpp"

namespace gpuopt::timeline {

// Summed over threads. The device's earlier work counts as waiting, whichever call waited for it.
struct HostTime {
  std::uint64_t allocating_ns = 0;
  std::uint64_t launching_ns = 0;
  std::uint64_t copying_ns = 0;
  std::uint64_t waiting_ns = 0;
};

struct DeviceTime {
  std::uint32_t device = 0;
  std::uint64_t kernel_ns = 0;
  std::uint64_t transfer_ns = 0;
  std::uint64_t busy_ns = 0;          // with either
  std::vector<std::uint64_t> busy{};  // in each bucket
  std::uint64_t exact_kernel_ns = 0;  // what CUPTI reported
  std::uint64_t exact_transfer_ns = 0;
  std::uint64_t collective_ns = 0;  // of kernel_ns; it includes the wait for other ranks
  std::uint64_t peer_ns = 0;        // of transfer_ns
  std::uint64_t hidden_ns = 0;      // of those two, while another kernel ran
};

struct KernelTime {
  std::uint32_t kernel = 0;
  bool graph = false;
  std::uint64_t samples = 0;
  std::uint64_t device_ns = 0;  // estimated for all its launches
  std::uint64_t exact_ns = 0;   // what CUPTI reported
};

// Sums over the samples alone. Sets have the direction kUnknown.
struct TransferTime {
  std::uint32_t device = 0;
  protocol::Direction direction = protocol::Direction::kUnknown;
  bool pageable = false;
  std::uint64_t samples = 0;
  std::uint64_t bytes = 0;
  std::uint64_t device_ns = 0;
  bool peer = false;
};

struct StreamTime {
  std::uint32_t device = 0;
  bool is_default = false;
  std::vector<std::uint64_t> kernels{};  // nanoseconds in each bucket
  std::vector<std::uint64_t> transfers{};
};

struct Slice {
  std::uint32_t stream = 0;  // an index into the streams
  protocol::Effect effect = protocol::Effect::kLaunch;
  protocol::Direction direction = protocol::Direction::kUnknown;
  std::uint32_t kernel = 0;
  std::uint64_t bytes = 0;
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
};

// One site's device memory, at the moment in each bucket when the total was highest.
struct MemoryBand {
  std::uint32_t site = 0;  // 0 for all that have no band of their own
  std::vector<std::uint64_t> bytes{};
};

struct Step {
  std::uint32_t kernel = 0;  // one that is launched once in each
  bool graph = false;
  std::uint64_t launches = 0;
  std::uint64_t median_ns = 0;
};

struct Region {
  std::string name;
  std::uint64_t count = 0;
  std::uint64_t host_ns = 0;
  std::uint64_t launches = 0;
  std::uint64_t device_ns = 0;
};

// What one rule saw.
struct Fault {
  std::string rule;
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  std::uint64_t time_ns = 0;  // each rule says of what
  std::uint64_t handled = 0;  // of count, by gpuopt
  std::uint64_t settled = 0;  // of those, the ones that leave nothing to save
  Tally<std::uint32_t, 8> sites{};
  Tally<std::uint32_t, 8> kernels{};
  Tally<std::uint32_t, 8> regions{};  // numbered from 1
  std::uint64_t replayed = 0;         // of the rest, those that the next two cover
  std::uint64_t low_saving_ns = 0;
  std::uint64_t high_saving_ns = 0;
  std::uint64_t peak_saving_bytes = 0;
};

struct TimeModel {
  protocol::TimeSource source = protocol::TimeSource::kNone;
  std::uint64_t first_ns = 0;  // where the first bucket begins
  std::uint64_t last_ns = 0;
  std::uint64_t bucket_ns = 0;
  std::uint64_t launches = 0;
  std::uint64_t untimed_launches = 0;  // of kernels that had no sample
  HostTime host;
  std::vector<DeviceTime> devices;
  std::vector<KernelTime> kernels;
  std::vector<TransferTime> transfers;
  std::vector<StreamTime> streams;
  std::vector<Slice> slices;  // a short stretch in full
  std::vector<MemoryBand> memory;
  std::optional<Step> step;
  std::vector<Region> regions;
  std::vector<Fault> faults;

  std::uint64_t span_ns() const { return minus_or_zero(last_ns, first_ns); }
  // Without its series and tables.
  TimeModel totals() const {
    TimeModel few;
    std::tie(few.source, few.first_ns, few.last_ns, few.launches, few.untimed_launches, few.step) =
        std::tie(source, first_ns, last_ns, launches, untimed_launches, step);
    few.devices = devices;
    for (DeviceTime& device : few.devices) device.busy = {};
    return few;
  }
  bool knows_device_time() const {
    return source != protocol::TimeSource::kNone && untimed_launches <= launches / 5;
  }
};

}  // namespace gpuopt::timeline

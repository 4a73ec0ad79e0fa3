#pragma once

// The shared memory between one process and the watcher: a SegmentHeader, then lane_count lanes,
// each a LaneHeader and a ring of records. It is an anonymous file, so it lasts exactly as long as
// one of the two maps it. It is never stored: both sides must have the same kSegmentVersion.

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "interpose/protocol/counters.hpp"

namespace gpuopt::protocol {

inline constexpr std::uint64_t kSegmentMagic = 0x6d68'7374'706f'7067;  // "gpoptshm"
inline constexpr std::uint32_t kSegmentVersion = 3;
inline constexpr std::uint32_t kMaxCalls = 1024;
inline constexpr std::uint32_t kMaxDevices = 64;

struct Gauge {
  std::atomic<std::uint64_t> now;
  std::atomic<std::uint64_t> peak;

  void add(std::uint64_t amount) {
    const std::uint64_t value = now.fetch_add(amount, std::memory_order_relaxed) + amount;
    std::uint64_t seen = peak.load(std::memory_order_relaxed);
    while (value > seen && !peak.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
    }
  }
  void subtract(std::uint64_t amount) { now.fetch_sub(amount, std::memory_order_relaxed); }
};

struct DeviceInfo {
  char api[16];  // "cuda", "hip" or "opencl"
  char name[128];
  std::uint8_t uuid[16];      // all 0 when unknown
  std::uint64_t total_bytes;  // 0 when unknown
  bool shares_host_memory;
};

struct DeviceSlot {
  DeviceInfo info;
  Gauge live_bytes;  // what the program holds
  Gauge own_bytes;   // what gpuopt holds there: cached blocks and shadow buffers
};

// The name that a program writes. Versioned and per-thread variants of a call share one.
struct CallName {
  char text[56];
};

struct alignas(4096) SegmentHeader {
  std::uint64_t magic;
  std::uint32_t version;
  std::uint32_t counter_count;
  std::uint32_t lane_count;
  std::uint32_t ring_bytes;  // a power of two
  std::uint32_t call_count;
  std::int32_t pid;
  std::int32_t rank;  // -1 outside a parallel launcher
  std::uint32_t mode;
  std::uint8_t pool_enabled;
  std::uint8_t overlap_enabled;
  std::uint8_t injected;
  std::uint64_t start_ns;
  char command[4096];  // arguments, each followed by a NUL; cut to fit
  std::uint32_t command_bytes;

  // Each only grows, and is stored with release order after what it covers is written.
  std::atomic<std::uint32_t> lanes_used;
  std::atomic<std::uint32_t> devices_used;
  // Set on the way out through exit or _exit. Without it, the process was killed or called exec.
  std::atomic<std::uint32_t> left_in_order;
  // Rises after each file record, which the watcher reads at once. Other records may gather first.
  std::atomic<std::uint32_t> file_records;

  alignas(64) Gauge device_bytes;  // the program's, over all devices
  Gauge pinned_bytes;              // the program's
  Gauge cached_bytes;              // the pool's, device and pinned
  DeviceSlot devices[kMaxDevices];
  CallName call_names[kMaxCalls];
};

struct CallTotals {
  std::atomic<std::uint64_t> count;
  std::atomic<std::uint64_t> errors;
  std::atomic<std::uint64_t> host_ns;
};

// One thread writes a lane at a time; a thread that ends leaves it, totals included, to the next.
// written and drained count bytes since the start. The writer drops a record that does not fit.
struct alignas(4096) LaneHeader {
  alignas(64) std::atomic<std::uint64_t> written;
  alignas(64) std::atomic<std::uint64_t> drained;
  alignas(64) std::atomic<std::uint64_t> counters[kCounterCount];
  CallTotals calls[kMaxCalls];
};

constexpr std::size_t segment_bytes(std::uint32_t lane_count, std::uint32_t ring_bytes) {
  return sizeof(SegmentHeader) + lane_count * (sizeof(LaneHeader) + ring_bytes);
}

inline LaneHeader* lane_at(SegmentHeader* segment, std::uint32_t index, std::uint32_t ring_bytes) {
  return reinterpret_cast<LaneHeader*>(reinterpret_cast<std::byte*>(segment) +
                                       segment_bytes(index, ring_bytes));
}

inline std::byte* ring_of(LaneHeader* lane) {
  return reinterpret_cast<std::byte*>(lane + 1);
}

}  // namespace gpuopt::protocol

#pragma once

// What the timeline needs besides the calls: device times, order between streams, and contents.

#include <cstdint>

#include "interpose/protocol/records.hpp"

namespace gpuopt::protocol {

// The values are stored in recordings.
enum class TimeSource : std::uint8_t { kNone = 0, kEvents = 1, kCupti = 2 };

// How long the device worked on one launch, copy or set. It may come in any lane, at any time after
// the call. From CUPTI, each kernel and copy of a graph has one too, with kGraph among its flags.
struct DeviceTimeRecord {
  RecordHeader header;
  std::uint16_t flags;  // kPageable, kGraph and kPeer
  Effect effect;
  std::uint8_t device;
  std::uint64_t duration_ns;
  std::uint64_t kernel;  // a KernelRecord's key; 0 for a whole graph, and for copies
  // Bytes; for a launch, the product of its grid's and its block's sides that are not 0.
  std::uint64_t amount;
  Direction direction;
  TimeSource source;
  // The part of the duration that was the host's submission, if the stream was idle after all.
  std::uint32_t possible_latency_ns = 0;
};

inline constexpr std::uint32_t kMaxLaunchAddresses = 32;

// Followed by count words: those of a launch's parameters that could be an address in a block, or
// OpenCL's buffer handles. It comes just before the launch's CallRecord. A launch without one may
// have used any block.
struct AddressesRecord {
  RecordHeader header;
  std::uint32_t count;
};

// What a sampled copy between host and device moved. It comes just before the copy's CallRecord,
// which then has a site.
struct ContentRecord {
  RecordHeader header;
  std::uint32_t has_hash;
  std::uint64_t fingerprint;  // of the size and a few spread samples
  std::uint64_t hash;         // of every byte
};

// gpuopt's own time around one call that it forwarded unchanged. It comes after the CallRecord.
struct HookTimeRecord {
  RecordHeader header;
  std::uint32_t lead_ns;  // from start_ns to the real call
  std::uint32_t lag_ns;   // from the real call's return to end_ns
  std::uint32_t tail_ns;  // from end_ns to the hook's return
  Effect effect;
};

enum class MarkKind : std::uint8_t {
  kEventRecorded = 1,      // object stands for the work that stream has been given so far
  kStreamAwaitsEvent = 2,  // stream's later work waits for object
  // The next three say what the wait whose CallRecord follows was for; by default, for its stream.
  kHostAwaitsEvent = 3,
  kHostAwaitsDevice = 4,
  kHostAwaitsUnknown = 5,
  kStreamIsIndependent = 6,  // stream is new, and is not ordered with the legacy stream
  kStreamIsOrdered = 7,      // stream is new, and is
  kPrefetched = 8,           // or advised: bytes of managed memory at object
  kEscaped = 9,      // the block that holds object may be used unseen: exported, mapped or stored
  kOpaque = 10,      // stream got work that the host may watch: a callback, a map or a value write
  kPolled = 11,      // the program asked an event for its time, or whether work had ended
  kRangeBegan = 12,  // followed by its name and a NUL; object is 0 for the thread's own stack
  kRangeEnded = 13,
};

struct MarkRecord {
  RecordHeader header;
  MarkKind kind;
  std::uint8_t device;
  std::uint16_t reserved;
  std::uint64_t time_ns;
  std::uint64_t stream;
  std::uint64_t object;
  std::uint64_t bytes;
};

}  // namespace gpuopt::protocol

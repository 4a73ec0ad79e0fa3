#pragma once

// A stretch of one process's calls in order of time, with what the device did about them.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "analysis/timeline/job_model.hpp"

namespace gpuopt::replay {

// Not an integer, because records are not trusted and sums of them must not overflow.
using Nanos = double;

inline constexpr Nanos kMicrosecond = 1e3;
inline constexpr Nanos kMillisecond = 1e6;
inline constexpr Nanos kSecond = 1e9;

// By way of a signed number, which takes one instruction.
inline std::uint64_t whole(Nanos time) {
  return time > 0 ? static_cast<std::int64_t>(std::min(time, 1e18)) : 0;
}

// Later ones share the last entry, or an earlier one.
inline constexpr std::size_t kMaxThreads = 128;
inline constexpr std::size_t kMaxStreams = 64;
inline constexpr std::uint8_t kOtherStreams = kMaxStreams - 1;
inline constexpr std::size_t kMaxDevices = 64;
inline constexpr std::size_t kMaxEvents = 512;

enum class Kind : std::uint8_t { kLaunch, kCopy, kSet, kAllocate, kFree, kWait };

inline std::optional<Kind> kind_of(protocol::Effect effect) {
  switch (effect) {
    case protocol::Effect::kLaunch:
      return Kind::kLaunch;
    case protocol::Effect::kCopy:
      return Kind::kCopy;
    case protocol::Effect::kSet:
      return Kind::kSet;
    case protocol::Effect::kAllocate:
      return Kind::kAllocate;
    case protocol::Effect::kFree:
      return Kind::kFree;
    case protocol::Effect::kWait:
      return Kind::kWait;
    default:
      return std::nullopt;
  }
}

enum class Awaits : std::uint8_t { kNothing, kStream, kDevice, kEvent, kUnknown };
enum class Order : std::uint8_t { kIndependent, kOrdered, kLegacy };
enum class Repeat : std::uint8_t { kNo, kSize, kDuplicate, kRoundTrip };

struct Op {
  Nanos start = 0;
  Nanos end = 0;
  std::uint64_t amount = 0;  // bytes, or a launch's threads
  std::uint64_t object = 0;  // an address, which for a copy is the target; or an event's slot
  std::uint64_t source = 0;
  std::uint32_t site = 0;
  std::uint32_t kernel = 0;
  std::uint32_t first_word = 0;  // of the window's words, and later of its blocks
  std::uint16_t flags = 0;
  std::uint16_t region = 0;
  std::uint8_t word_count = 0;
  std::uint8_t thread = 0;
  std::uint8_t stream = 0;
  std::uint8_t device = 0;
  Kind kind = Kind::kLaunch;
  Awaits awaits = Awaits::kNothing;
  Order order = Order::kOrdered;
  protocol::Direction direction = protocol::Direction::kUnknown;
  protocol::MemoryKind memory = protocol::MemoryKind::kDevice;
  Repeat repeat = Repeat::kNo;
  bool is_opencl = false;
  bool is_blind = false;  // a launch that may use any block, or a block whose uses cannot be seen
  bool is_timed = false;
  bool is_collective = false;  // work of NCCL's or RCCL's

  Nanos sampled = 0;  // the device's time, from samples
  Nanos if_idle = 0;  // the same, if the samples found their stream idle
  Nanos work = 0;     // the same, fitted to the waits
  Nanos think = 0;    // since the thread's previous call
  Nanos own = 0;      // inside the call, after any wait for earlier work
  Nanos device_start = 0;
  Nanos device_end = 0;

  bool has(std::uint16_t flag) const { return (flags & flag) != 0; }
  bool uses_device() const { return kind <= Kind::kSet; }
  bool is_kernel() const { return kind == Kind::kLaunch && !has(protocol::call_flags::kGraph); }
  bool is_upload() const {
    return kind == Kind::kCopy && direction == protocol::Direction::kHostToDevice;
  }
  bool is_download() const {
    return kind == Kind::kCopy && direction == protocol::Direction::kDeviceToHost;
  }
  bool communicates() const { return is_collective || has(protocol::call_flags::kPeer); }
  bool crosses_link() const { return is_upload() || is_download(); }
  Nanos blocked() const { return std::max(0.0, end - start - std::max(own, 0.0)); }
};

// What happened between ops, and took no time.
struct Mark {
  enum class Kind : std::uint8_t {
    kRecordEvent,
    kAwaitEvent,
    kWatch,  // the host may follow the device's progress
    kPrefetch,
    kEscape,
    kBeginRange,
    kEndRange,
  };

  Nanos time = 0;
  std::uint64_t object = 0;  // an address, an event's slot or a range's id
  std::uint32_t ops_before = 0;
  std::uint16_t region = 0;
  Kind kind = Kind::kWatch;
  std::uint8_t thread = 0;
  std::uint8_t stream = 0;
  std::uint8_t device = 0;
  Order order = Order::kOrdered;
};

// A block that an op names.
struct BlockUse {
  std::uint32_t id = 0;
  std::uint32_t site = 0;
  std::uint64_t bytes = 0;
  protocol::MemoryKind kind = protocol::MemoryKind::kDevice;
  bool is_first = false;      // nothing has named it before
  bool is_recycled = false;   // its site had freed one of that size, and the pool did not serve it
  bool must_migrate = false;  // the first kernel on a managed block that was not prefetched
  std::optional<std::uint32_t> lifetime{};
};

// A block of device memory. Unless it is blind, its every use was seen.
struct Lifetime {
  std::uint32_t site = 0;
  std::uint64_t bytes = 0;
  Nanos allocated = 0;
  Nanos freed = 0;
  Nanos first_use = 0;  // 0 if there was none
  Nanos last_use = 0;
  Nanos host_cost = 0;  // of allocating it
  bool is_blind = false;
};

struct DeviceTraits {
  bool is_discrete = false;  // both are false until the device is known
  bool shares_host_memory = false;
  double link_per_ns = 0;  // bytes; 0 when unknown
  double memory_per_ns = 0;
  bool link_is_measured = false;
};

struct Window {
  using Selection = std::vector<std::reference_wrapper<Op>>;

  std::vector<Op> ops;
  std::vector<Mark> marks;
  // Each pass over all ops is paid for by every call of the job, so most take one of these.
  Selection work;  // those that use the device
  Selection copies;
  Selection memory_calls;
  Selection communication;
  // A launch's addresses, or a copy's fingerprint and perhaps its hash.
  std::vector<std::uint64_t> words;
  std::vector<BlockUse> blocks;
  std::span<const Lifetime> lifetimes;  // only in a process's last window
  std::vector<DeviceTraits> devices = std::vector<DeviceTraits>(kMaxDevices);
  bool has_host_visible_blocks = false;
  bool first_uses_recycled_block = false;
  Nanos busy_before = 0;  // when the earlier windows' work ended

  // Fills the selections. Call it again after an op is added or moved.
  void select() {
    for (Selection* selection : {&work, &copies, &memory_calls, &communication}) selection->clear();
    for (Op& op : ops) {
      if (op.uses_device()) work.emplace_back(op);
      if (op.kind == Kind::kCopy) copies.emplace_back(op);
      if (op.kind == Kind::kAllocate || op.kind == Kind::kFree) memory_calls.emplace_back(op);
      if (op.uses_device() && op.communicates()) communication.emplace_back(op);
    }
  }

  std::size_t size() const { return ops.size() + marks.size(); }
  std::size_t index_of(const Op& op) const { return static_cast<std::size_t>(&op - ops.data()); }
  std::span<const std::uint64_t> words_of(const Op& op) const {
    return std::span(words).subspan(op.first_word, op.word_count);
  }
  std::span<const BlockUse> blocks_of(const Op& op) const {
    return std::span(blocks).subspan(op.first_word, op.word_count);
  }
};

// Visits a window's marks and ops in order of time.
template <typename AnyWindow, typename OnMark, typename OnOp>
void walk(AnyWindow& window, OnMark on_mark, OnOp on_op) {
  auto mark = window.marks.begin();
  const auto end = window.marks.end();
  std::uint32_t passed = 0;
  for (auto& op : window.ops) {
    for (; mark != end && mark->ops_before == passed; ++mark) on_mark(*mark);
    on_op(op);
    ++passed;
  }
  for (; mark != end; ++mark) on_mark(*mark);
}

}  // namespace gpuopt::replay

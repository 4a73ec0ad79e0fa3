#pragma once

#include <atomic>
#include <cstdint>

#include "interpose/optimize/block_cache.hpp"
#include "interpose/optimize/device.hpp"
#include "interpose/optimize/overlap.hpp"
#include "interpose/optimize/work_tracker.hpp"
#include "interpose/protocol/segment.hpp"

namespace gpuopt::optimize {

// One life of one of the program's contexts. A reset begins a new one, though the driver may reuse
// the handle. Never deleted, so that a pointer to it needs no lock.
class Context {
 public:
  Context(Device& own_device, protocol::SegmentHeader& segment, std::uint8_t index)
      : device(own_device), device_index(index), segment_(segment) {}

  bool is_alive() const { return state_.load(std::memory_order_relaxed) != State::kEnded; }

  // False once one of our own calls has failed here: the program's calls must then see that error.
  bool is_usable() const { return state_.load(std::memory_order_relaxed) == State::kUsable; }
  bool check(bool succeeded);
  void end() { state_.store(State::kEnded); }

  // Never waits. False also when the driver cannot tell.
  bool is_idle();
  bool wait_until_idle();

  protocol::DeviceSlot& slot() const { return segment_.devices[device_index]; }
  protocol::SegmentHeader& segment() const { return segment_; }

  Device& device;
  const std::uint8_t device_index;
  Context* next = nullptr;
  WorkTracker work;
  Overlap overlap{*this};
  LazyHandle debt_event;

  // The pool's, under its lock.
  BlockCache device_cache;
  BlockCache pinned_cache;
  std::uint64_t next_decay_ns[2] = {};  // device, pinned
  std::uint64_t free_bytes_estimate = 0;
  std::uint64_t free_bytes_asked_ns = 0;
  LazyHandle fill_stream;
  std::atomic<std::uint64_t> bytes_being_filled = 0;
  std::atomic<bool> debt_covers_fills = false;
  LazyHandle free_event;

 private:
  [[gnu::noinline]] bool wait_without_flushing_output();

  enum class State { kUsable, kFailed, kEnded };

  protocol::SegmentHeader& segment_;
  std::atomic<State> state_ = State::kUsable;
  LazyHandle idle_event_;
};

}  // namespace gpuopt::optimize

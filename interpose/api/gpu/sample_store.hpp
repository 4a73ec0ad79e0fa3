#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "interpose/optimize/context.hpp"
#include "interpose/record/device_time.hpp"

namespace gpuopt::gpu {

struct Timers {
  optimize::Context* context = nullptr;
  optimize::Event start = 0;
  optimize::Event stop = 0;

  optimize::StreamId stream{};
  protocol::DeviceTimeRecord record{};
  bool is_whole = false;         // both events were recorded, around a call that succeeded
  std::uint64_t idle_ns = 0;     // the host's time between the events, if the stream was idle
  std::uint64_t latency_ns = 0;  // the part of that which such a call always takes
  bool was_idle = false;         // for certain: a runtime may be slow to say that an event ended
  record::AskingPace pace{};
};

// An event of ours that may be all that keeps a stream busy.
struct Trailing {
  const optimize::Context* context;
  optimize::Event first;  // the one before the program's call; 0 unless that call waited
  optimize::Event last;
};

// Keeps every context's timers. Whoever has taken one out owns it, so the lock is never held across
// a call into the driver. Events end with their context, and are not destroyed by us.
class SampleStore {
 public:
  // Null when the context has its fill of them, or the driver refuses.
  Timers* take_spare(optimize::Context& context);
  void put_spare(Timers* timers);

  // Oldest first. Those of contexts that have ended are dropped, and counted as discarded.
  std::vector<Timers*> take_pending(record::Call& call, const optimize::Context& context);
  void put_pending(Timers* timers);
  void put_back(const std::vector<Timers*>& oldest);
  // Returns how many were pending there.
  std::size_t drop_stream(optimize::Stream stream);
  bool has_pending() const { return pending_count_.load(std::memory_order_relaxed) != 0; }
  bool is_crowded() const { return pending_count_.load() >= kMostPending / 2; }

  void add_trailing(const Trailing& trailing);
  void remove_trailing(optimize::Event last);
  std::vector<Trailing> trailing_in(const optimize::Context& context);
  bool has_trailing() const { return has_trailing_.load(); }

  std::atomic<std::uint64_t> least_call_ns = UINT64_MAX;

 private:
  static constexpr std::size_t kMostPending = 64;  // in each context

  std::mutex mutex_;
  std::vector<Timers*> spare_;
  std::vector<Timers*> pending_;
  std::vector<Trailing> trailing_;
  std::atomic<std::size_t> pending_count_ = 0;
  std::atomic<bool> has_trailing_ = false;
};

}  // namespace gpuopt::gpu

#pragma once

// What kinds of work may still be unfinished in one context's streams. It answers whether an
// upload's source can be read before its turn. It watches only while such uploads occur, so that
// other programs never pay for it.

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>

#include <vector>

#include "interpose/optimize/device.hpp"
#include "interpose/protocol/counters.hpp"

namespace gpuopt::optimize {

struct StreamId {
  enum class Kind : std::uint8_t { kLegacy, kBlocking, kNonBlocking };

  Stream handle = 0;
  const void* thread = nullptr;  // per-thread streams share one handle value
  Kind kind = Kind::kLegacy;

  bool is(const StreamId& other) const { return handle == other.handle && thread == other.thread; }
};

enum class Work : std::uint8_t {
  kHarmless = 0,  // touches device memory alone
  kKernel = 1,
  kUnscannedKernel = 2 | kKernel,
  kHostWriter = 4 | kKernel,  // may write host memory, or wait for something that does
  kTimingEvent = 8,
  kHostReader = 16,
};

class WorkTracker {
 public:
  using Mark = std::uint64_t;

  struct Outlook {
    std::optional<protocol::Counter> obstacle;  // why the source cannot be read early
    bool must_compare = false;
    Mark mark = 0;
  };

  bool is_watching() const { return watching_.load(std::memory_order_relaxed); }

  // Call after the driver has taken the work.
  [[gnu::noinline]] void submitted(const StreamId& stream, Work work);
  // Its work goes on, but can no longer be asked about.
  void stream_destroyed(Stream handle);

  // Take a mark before a wait, and report it afterwards.
  Mark mark() const { return submissions_.load(); }
  void finished(const StreamId& stream, Mark mark);
  void all_finished(Mark mark);

  // For an upload that is about to enter stream. Starts the watching if need be. One thread
  // at a time.
  Outlook assess(Device& device, const StreamId& stream, const void* thread);
  // Why the host could tell if it did not wait for the context's work, or would gain nothing.
  std::optional<protocol::Counter> assess_wait(Device& device, const void* thread,
                                               bool needs_busy_device);
  void stop_watching();

 private:
  struct Pending {
    StreamId stream;
    std::uint8_t work = 0;
    bool can_be_asked = true;
    Mark last = 0;

    bool can_be_asked_by(const void* thread) const {
      return can_be_asked && (stream.thread == nullptr || stream.thread == thread);
    }
  };

  bool knows_all_work(Device& device);
  std::vector<Pending> snapshot();
  bool has_finished(Device& device, const Pending& entry, const void* thread);

  std::atomic<bool> watching_ = false;

  std::atomic<Mark> submissions_ = 0;
  LazyHandle start_event_;

  std::mutex mutex_;
  std::vector<Pending> pending_;

  Mark started_at_ = 0;
  Mark assessed_at_ = 0;
  std::atomic<bool> has_start_event_ = false;
  bool earlier_work_finished_ = false;
};

}  // namespace gpuopt::optimize

#pragma once

// Times some launches, copies and sets with a pair of our own events around the program's call.
// Nothing here waits for the device: a sample is read once it is found to have ended.

#include "interpose/api/gpu/scope.hpp"

namespace gpuopt::gpu {

// A pair of events, with what they were last put around.
struct Timers;

// Spans a handler. If the call is chosen, Scope::forward puts the events around it, so a copy that
// the overlap makes in another way gets none.
class Sample {
 public:
  enum class Manner : std::uint8_t {
    kQueues,       // the call returns at once, and its time on the host is no part of the work
    kQueuesGraph,  // the same, but the device starts while the host is still submitting
    kMayBlock,     // work in device memory, for which some vendors' calls wait
    kBlocks,       // the host waits for the work, or does part of it
  };

  Sample(Scope& scope, const StreamTarget& stream) : scope_(scope), stream_(stream) {}
  Sample(const Sample&) = delete;
  Sample& operator=(const Sample&) = delete;
  ~Sample() { finish(); }

  // kind is one of record/device_time.hpp's.
  void consider(std::uint64_t kind, Manner manner);

  // Call once the call's effect has been stated.
  void finish() {
    scope_.sample = nullptr;
    if (timers_ != nullptr) [[unlikely]]
      hand_over();
  }

  // For Scope::forward.
  [[gnu::noinline]] Status around(const Original& original);

 private:
  bool start();
  void stop(std::uint64_t began_ns);
  [[gnu::noinline]] void hand_over();

  Scope& scope_;
  const StreamTarget& stream_;
  Manner manner_ = Manner::kQueues;
  Timers* timers_ = nullptr;
};

// Records the current context's samples that have ended. Another context could be destroyed
// meanwhile, and our events with it.
[[gnu::noinline]] void collect_samples(Scope& scope, const Ended& ended = {});

// Call before the stream is destroyed.
void forget_samples_in(Scope& scope, Address stream);

// After a call that blocked, the program may count on its stream being idle, and an event of ours
// keeps it busy for some microseconds. Lets such events end. True if the runtime may have been
// called.
bool let_trailing_events_end(Scope& scope, Address stream);

}  // namespace gpuopt::gpu

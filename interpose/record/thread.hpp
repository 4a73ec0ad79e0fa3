#pragma once

#include <atomic>
#include <cstdint>

#include "interpose/record/call_sites.hpp"
#include "interpose/record/lane.hpp"
#include "interpose/record/one_in.hpp"
#include "interpose/record/session.hpp"

namespace gpuopt::record {

class Call;

enum class Local { kContext, kStreams, kKernels, kDeviceWords, kMarks, kKinds, kCount };

// What gpuopt keeps for one thread of the program. When the thread ends, the next one takes it
// over.
struct Thread {
  Thread(Session& owner, Lane& own_lane) : session(owner), lane(own_lane) {}

  // Starts the session if need be. Null when nothing is recorded. Async-signal-safe; keeps errno.
  static Thread* current();

  // The head of a list of all of them, linked by next.
  static Thread* first();

  Session& session;
  Lane& lane;
  Thread* next = nullptr;
  std::atomic<bool> taken = true;

  int* errno_place = nullptr;          // saves each use of errno a call into the C library
  Call* call = nullptr;                // the innermost hook that is running
  bool in_own_call = false;            // calls that arrive now are gpuopt's, not the program's
  std::atomic<std::uint8_t> gate = 0;  // see optimize/gate.hpp
  std::atomic<std::uint64_t> activity = 0;
  std::uint64_t effects = 0;  // how many its calls have stated
  OneIn<32> metered;          // the calls whose hook is timed
  SiteCache sites;

  // State that another part keeps for each thread, so that its hot path needs no lock.
  template <typename T>
  T& local() {
    void*& held = locals_[static_cast<std::size_t>(T::kLocal)];
    if (held == nullptr) [[unlikely]]
      held = new T();
    return *static_cast<T*>(held);
  }

 private:
  static Thread* adopt();

  void* locals_[static_cast<std::size_t>(Local::kCount)] = {};
};

inline constinit thread_local Thread* this_thread = nullptr;

inline Thread* Thread::current() {
  Thread* thread = this_thread;
  return thread != nullptr && &thread->session == Session::existing() ? thread : adopt();
}

}  // namespace gpuopt::record

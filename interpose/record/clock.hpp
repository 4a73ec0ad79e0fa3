#pragma once

#include <algorithm>
#include <cstdint>
#include <ctime>

namespace gpuopt::record {

// CLOCK_MONOTONIC. Async-signal-safe.
inline std::uint64_t system_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 +
         static_cast<std::uint64_t>(time.tv_nsec);
}

// The same clock at half the price: for kSpanNs after each reading of it, the processor's cycle
// counter carries it on. A counter that jumps, or changes its pace, is left until it is steady.
class ThreadClock {
 public:
  static constexpr std::uint64_t kSpanNs = 100'000;

  // Call only when clock_gettime is the C library's: a stand-in need not follow the counter.
  static void allow_counter();

  std::uint64_t now_ns() {
    if (span_ticks_ != 0) [[likely]] {
      const std::uint64_t ticks = read_counter() - anchor_.ticks;
      if (ticks < span_ticks_) [[likely]]
        return last_ns_ = std::max(last_ns_, anchor_.ns + (ticks * tick_length_ >> kFractionBits));
    }
    return last_ns_ = std::max(last_ns_, take_anchor());
  }

 private:
  static constexpr int kFractionBits = 32;

  struct Reading {
    std::uint64_t ticks = 0;
    std::uint64_t ns = 0;
  };

  static std::uint64_t read_counter() {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
  }

  [[gnu::noinline]] std::uint64_t take_anchor();
  void measure_pace();

  Reading anchor_;
  Reading pace_start_;
  std::uint64_t tick_length_ = 0;  // in nanoseconds, as a fixed-point number
  std::uint64_t span_ticks_ = 0;   // 0 while the counter is not trusted
  std::uint64_t last_ns_ = 0;
};

inline constinit thread_local ThreadClock thread_clock;

// Never goes back within a thread. Two threads may disagree by a tenth of a microsecond.
inline std::uint64_t now_ns() {
  return thread_clock.now_ns();
}

}  // namespace gpuopt::record

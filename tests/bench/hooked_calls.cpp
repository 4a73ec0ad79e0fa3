// What a hooked call costs over the null driver. Run it under gpuopt-run.

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include <atomic>
#include <deque>
#include <latch>
#include <numeric>

#include "tests/bench/bursts.hpp"
#include "tests/bench/launches.hpp"

namespace {

constexpr int kFramesDeep = 40;

// The cheapest clock there is.
std::uint64_t read_clock() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#else
  return std::chrono::steady_clock::now().time_since_epoch().count();
#endif
}

void two_clocks_and_a_record(benchmark::State& state) {
  struct Record {
    std::uint64_t start, end, words[4];
  };
  static std::vector<Record> ring(kBurst);
  report_bursts(state, [] {
    return seconds_per_call([](std::uint64_t index) {
      const std::uint64_t start = read_clock();
      ring[index] = {start, read_clock(), {index, 1, 2, 3}};
      benchmark::ClobberMemory();
    });
  });
}
MANUAL_BENCHMARK(two_clocks_and_a_record);

void unhooked(benchmark::State& state) {
  static Launches launches(1);
  report_bursts(state,
                [] { return seconds_per_call([](int) { launches.next<unhooked_launch>(); }); });
}
MANUAL_BENCHMARK(unhooked);

// Past each kernel's first launches, all of which are unwound.
void warm_up(Launches& launches, std::size_t kernels) {
  for (std::size_t done = 1; done <= 40 * kernels; ++done) {
    launches.next();
    if (done % (kBurst / 4) == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

double time_launches(Launches& launches) {
  const double seconds = seconds_per_call([&](int) { launches.next(); });
  launches.wait();
  return seconds;
}

template <std::size_t kKernels>
void launch_among(benchmark::State& state) {
  static Launches launches(kKernels);
  [[maybe_unused]] static const bool is_warm = (warm_up(launches, kKernels), true);
  report_bursts(state, [] { return time_launches(launches); });
}
MANUAL_BENCHMARK(launch_among<1>);
MANUAL_BENCHMARK(launch_among<100>);
MANUAL_BENCHMARK(launch_among<1000>);

// Threads that last, each with its own stream. Those that are called on launch at the same time.
class Team {
 public:
  explicit Team(std::size_t size) {
    for (std::size_t index = 0; index < size; ++index) {
      Member& member = members_.emplace_back();
      std::thread([this, &member] { serve(member); }).detach();
    }
  }

  double seconds_each(std::size_t at_once) {
    std::latch done(static_cast<std::ptrdiff_t>(at_once));
    absent_ = at_once;
    for (std::size_t index = 0; index < at_once; ++index) {
      members_[index].called = &done;
      members_[index].called.notify_one();
    }
    done.wait();
    double total = 0;
    for (std::size_t index = 0; index < at_once; ++index) total += members_[index].seconds;
    return total / static_cast<double>(at_once);
  }

 private:
  struct alignas(128) Member {
    Launches launches{1};
    std::atomic<std::latch*> called = nullptr;
    double seconds = 0;
  };

  [[noreturn]] void serve(Member& member) {
    warm_up(member.launches, 1);
    while (true) {
      member.called.wait(nullptr);
      for (--absent_; absent_ != 0;) {
      }
      member.seconds = time_launches(member.launches);
      member.called.exchange(nullptr)->count_down();
    }
  }

  std::deque<Member> members_;
  std::atomic<std::size_t> absent_ = 0;
};

void launch_at_once(benchmark::State& state) {
  static Team& team = *new Team(2);
  report_bursts(state, [&] { return team.seconds_each(state.range(0)); });
}
MANUAL_BENCHMARK(launch_at_once)->Arg(1)->Arg(2);

// Until `work` has `depth` frames above it.
template <typename Work>
[[gnu::noinline]] double at_depth(int depth, Work work) {
  double seconds = depth > 1 ? at_depth(depth - 1, work) : seconds_per_call(work, kBurst / 2);
  benchmark::DoNotOptimize(seconds);
  return seconds;
}

template <typename Work>
void report_deep_bursts(benchmark::State& state, Work work) {
  void* frames[kFramesDeep];
  const int depth = kFramesDeep - unw_backtrace(frames, kFramesDeep);
  report_bursts(state, [&] { return at_depth(depth, work); });
}

void backtrace(benchmark::State& state) {
  report_deep_bursts(state, [](int) {
    void* frames[2 * kFramesDeep];
    benchmark::DoNotOptimize(unw_backtrace(frames, std::size(frames)));
  });
}
MANUAL_BENCHMARK(backtrace);

void allocate_and_free(benchmark::State& state) {
  report_deep_bursts(state, [](int) {
    CUdeviceptr block = 0;
    cuMemAlloc(&block, 1 << 16);
    cuMemFree(block);
  });
}
MANUAL_BENCHMARK(allocate_and_free);

// What is process-wide is set up for one measurement, and taken down again.
void allocate_among_blocks(benchmark::State& state) {
  std::vector<CUdeviceptr> live(state.range(0));
  const auto in_steps = [&](auto work) {
    for (std::size_t index = 0; index < live.size(); ++index) {
      work(live[index]);
      if (index % kBurst == 0) std::this_thread::sleep_for(std::chrono::milliseconds(12));
    }
  };
  in_steps([](CUdeviceptr& block) { cuMemAlloc(&block, 512); });
  allocate_and_free(state);
  in_steps(cuMemFree);
}
MANUAL_BENCHMARK(allocate_among_blocks)->Arg(1000)->Arg(10'000);

void launch_beside_threads(benchmark::State& state) {
  std::latch ready(state.range(0));
  std::latch over(1);
  std::vector<std::jthread> threads;
  threads.reserve(state.range(0));
  static Launches launches(1);
  for (int index = 0; index < state.range(0); ++index) {
    threads.emplace_back([&] {
      launches.wait();
      ready.count_down();
      over.wait();
    });
  }
  ready.wait();
  report_bursts(state, [] { return time_launches(launches); });
  over.count_down();
}
MANUAL_BENCHMARK(launch_beside_threads)->Arg(8)->Arg(80);

}  // namespace

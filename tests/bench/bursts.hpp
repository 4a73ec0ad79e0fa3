#pragma once

#include <benchmark/benchmark.h>

#include <chrono>
#include <thread>

// Calls that cost nothing come faster than any watcher drains them, and a record that is dropped is
// cheap. So they are timed in bursts, with a pause after each.
inline constexpr int kBurst = 4096;

template <typename Call>
double seconds_per_call(Call call, int count = kBurst) {
  for (int index = 0; index < count / 8; ++index) call(index);
  const auto start = std::chrono::steady_clock::now();
  for (int index = 0; index < count; ++index) call(index);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / count;
}

template <typename Measure>
void report_bursts(benchmark::State& state, Measure measure) {
  while (state.KeepRunning()) {
    state.SetIterationTime(measure());
    std::this_thread::sleep_for(std::chrono::milliseconds(12));
  }
}

// Each repetition is one measurement, so that repetitions can be interleaved finely.
#define MANUAL_BENCHMARK(name) BENCHMARK(name)->UseManualTime()->Iterations(1)

#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "tests/bench/bursts.hpp"

// Each step frees the block in one of a few slots, and allocates another there.
struct PoolTrace {
  struct Step {
    std::size_t slot;
    std::size_t bytes;
  };

  std::size_t slots;
  std::vector<Step> steps;

  // A training step's six buffers, over and over.
  static PoolTrace repeating() {
    PoolTrace trace{6, {}};
    for (std::size_t step = 0; step < kBurst; ++step)
      trace.steps.push_back({step % trace.slots, std::size_t{4096} << step % trace.slots});
    return trace;
  }

  // 256 live blocks of 64 sizes, from 256 B to 1 MiB, in random order.
  static PoolTrace mixed() {
    PoolTrace trace{256, {}};
    std::mt19937 random(1);
    for (std::size_t step = 0; step < kBurst; ++step) {
      const std::size_t size = 1 + random() % 64;
      trace.steps.push_back({random() % trace.slots, size * size * 256});
    }
    return trace;
  }
};

// Allocator has `std::uintptr_t allocate(bytes)` and `void release(address, bytes)`.
template <typename Allocator, PoolTrace (*kMake)()>
void replay(benchmark::State& state) {
  struct Held {
    std::uintptr_t address = 0;
    std::size_t bytes = 0;
  };
  static Allocator& allocator = *new Allocator();
  static const PoolTrace trace = kMake();
  static std::vector<Held> live(trace.slots);
  report_bursts(state, [] {
    return seconds_per_call([](int index) {
      const auto [slot, bytes] = trace.steps[index];
      if (live[slot].bytes != 0) allocator.release(live[slot].address, live[slot].bytes);
      live[slot] = {allocator.allocate(bytes), bytes};
    });
  });
}

#define POOL_BENCHMARKS(Allocator)                                                            \
  MANUAL_BENCHMARK((replay<Allocator, PoolTrace::repeating>))->Name(#Allocator "/repeating"); \
  MANUAL_BENCHMARK((replay<Allocator, PoolTrace::mixed>))->Name(#Allocator "/mixed")

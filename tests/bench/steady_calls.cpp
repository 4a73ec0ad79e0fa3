// usage: steady_calls SECONDS [STEPS]
//
// Each millisecond, makes one step or STEPS over the null driver. A step is 100 recorded calls: 95
// launches among 20 kernels, a wait, two allocations and their frees.

#include <chrono>
#include <cstdlib>
#include <thread>

#include "tests/bench/launches.hpp"

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const long steps = argc > 2 ? std::atol(argv[2]) : 1;
  Launches launches(20);
  auto next = std::chrono::steady_clock::now();
  for (long step = 1; step <= 1000 * steps * std::atol(argv[1]); ++step) {
    CUdeviceptr blocks[2];
    for (CUdeviceptr& block : blocks) cuMemAlloc(&block, 1 << 16);
    for (int launch = 0; launch < 95; ++launch) launches.next();
    launches.wait();
    for (const CUdeviceptr block : blocks) cuMemFree(block);
    if (step % steps == 0) std::this_thread::sleep_until(next += std::chrono::milliseconds(1));
  }
}

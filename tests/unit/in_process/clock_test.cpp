#include "interpose/record/clock.hpp"

#include "tests/support/catch.hpp"

using namespace gpuopt::record;

TEST_CASE("a thread's clock never goes back, and stays beside the system's") {
  constexpr std::uint64_t kToleranceNs = 1000;
  ThreadClock::allow_counter();
  ThreadClock clock;
  std::uint64_t last = 0;
  std::uint64_t strays = 0;
  for (int reading = 0; reading < 500'000; ++reading) {
    const std::uint64_t before = system_ns();
    const std::uint64_t time = clock.now_ns();
    strays += time < last || time + kToleranceNs < before || time > system_ns() + kToleranceNs;
    last = time;
  }
  CHECK(strays == 0);
}

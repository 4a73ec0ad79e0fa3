#include "interpose/record/known_stacks.hpp"

#include <execinfo.h>

#include <map>
#include <random>

#include "interpose/protocol/records.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/in_process/stack_shapes.hpp"

namespace {

struct Trial {
  gpuopt::record::KnownStacks known;
  std::map<std::vector<void*>, std::uint64_t> keys;
  int recognised = 0;
  int mistaken = 0;
} trial;

[[gnu::noinline]] void look() {
  const std::uint64_t found = trial.known.find(__builtin_frame_address(0));
  void* frames[1 + gpuopt::protocol::kMaxFrames];
  const std::vector<void*> stack(frames + 1, frames + backtrace(frames, std::size(frames)));
  const std::uint64_t key = trial.keys.try_emplace(stack, trial.keys.size() + 1).first->second;
  if (found == 0) trial.known.learn(__builtin_frame_address(0), key, stack, {});
  trial.recognised += found == key;
  trial.mistaken += found != key && found != 0;
}

}  // namespace

TEST_CASE("a known stack is never taken for another, though frames grow and leave old words") {
  constexpr int kCalls = 30'000;
  std::mt19937 random(1);
  for (int call = 0; call < kCalls; ++call) {
    std::vector<StackStep> steps(1 + random() % 3);
    for (StackStep& step : steps)
      step = {static_cast<unsigned>(random() % kStackShapes),
              80U * static_cast<unsigned>(random() % 4)};
    call_through(steps, look);
  }
  CHECK(trial.mistaken == 0);
#if defined(__x86_64__)
  CHECK(trial.recognised > kCalls / 3);
#endif
}

#include "analysis/replay/arrivals.hpp"

#include <random>

#include "tests/support/catch.hpp"

using namespace gpuopt::replay;

namespace {

struct Entry {
  Nanos time = 0;
  std::uint64_t number = 0;

  bool operator==(const Entry&) const = default;
};

// Ops and marks carry their number of arrival, and each op has it as its one word too.
struct Gathering {
  void add(std::uint8_t thread, Nanos time, bool is_mark) {
    const std::uint64_t number = added.size();
    added.push_back({time, number});
    if (is_mark) {
      arrivals.add_mark(thread, time).object = number;
      return;
    }
    Op& op = arrivals.add_op(thread, time, time);
    op.object = number;
    op.first_word = static_cast<std::uint32_t>(window.words.size());
    op.word_count = 1;
    window.words.push_back(number);
  }

  void analyse(bool all) {
    arrivals.close(all);
    walk(
        window,
        [&](const Mark& mark) {
          seen.push_back({mark.time, mark.object});
        },
        [&](const Op& op) {
          REQUIRE(window.words_of(op).front() == op.object);
          seen.push_back({op.start, op.object});
        });
    arrivals.reopen();
  }

  Window window;
  Arrivals arrivals{window};
  std::vector<Entry> added;
  std::vector<Entry> seen;
};

}  // namespace

TEST_CASE_METHOD(Gathering, "lanes are merged by time, and ties keep their order of arrival") {
  std::mt19937 random(GENERATE(1, 2, 3));
  std::array<Nanos, 3> clocks{};
  for (int i = 0; i < 500; ++i) {
    const auto thread = static_cast<std::uint8_t>(random() % clocks.size());
    add(thread, clocks[thread] += static_cast<Nanos>(random() % 3), random() % 2 == 0);
  }
  analyse(true);
  std::ranges::stable_sort(added, {}, &Entry::time);
  CHECK(seen == added);
  CHECK(window.size() == 0);
}

TEST_CASE_METHOD(Gathering, "the newest wait for a lane that is read late, and none is lost") {
  for (int i = 0; i < 80; ++i) add(0, 10.0 * i, i % 3 == 0);
  analyse(false);
  CHECK(seen.size() == 70);
  add(1, 745, false);
  add(1, 755, true);
  analyse(true);
  std::ranges::stable_sort(added, {}, &Entry::time);
  CHECK(seen == added);
}

TEST_CASE_METHOD(Gathering, "a thread's time never runs backwards within a window") {
  constexpr Nanos kWild = 1e18;
  add(0, kWild, false);
  add(0, 5, true);
  analyse(true);
  add(0, 6, false);
  analyse(true);
  CHECK(seen == std::vector<Entry>{{kWild, 0}, {kWild, 1}, {6, 2}});
}

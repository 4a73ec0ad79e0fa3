#include <map>
#include <random>

#include "analysis/timeline/by_number.hpp"
#include "analysis/timeline/job_model.hpp"
#include "analysis/timeline/memo.hpp"
#include "tests/support/catch.hpp"

using namespace gpuopt::timeline;

TEST_CASE("a memo gives the look-up's answers, among more keys than it has slots") {
  std::mt19937_64 random(1);
  Memo<std::uint64_t, 8> memo;
  std::map<decltype(memo)::Key, std::uint64_t> truth;
  int look_ups = 0;
  constexpr int kQuestions = 5000;
  for (int i = 0; i < kQuestions; ++i) {
    const decltype(memo)::Key key{random() % 4, random() % 4};
    if (random() % 100 == 0) {
      truth[key] = random();
      memo.forget();
    }
    const std::uint64_t answer = memo.get(key, [&] {
      ++look_ups;
      return truth[key];
    });
    REQUIRE(answer == truth[key]);
  }
  CHECK(look_ups < kQuestions * 3 / 4);
}

TEST_CASE("the number of a full table has a value of its own, and takes no room") {
  ByNumber<int> values;
  values.at(kOverflow) = 1;
  values.at(kUnknown) = 2;
  values.at(300) = 3;
  CHECK(std::vector{values.at(kOverflow), values.at(kUnknown), values.at(300), values.at(299)} ==
        std::vector{1, 2, 3, 0});
}

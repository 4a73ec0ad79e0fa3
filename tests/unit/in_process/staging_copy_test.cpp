#include "interpose/optimize/staging_copy.hpp"

#include <algorithm>
#include <array>
#include <random>

#include "tests/support/catch.hpp"

using namespace gpuopt::optimize;

TEST_CASE("streaming stores copy just the bytes asked for, at any alignment") {
  std::mt19937 random(1);
  std::array<unsigned char, 1024> source{};
  std::ranges::generate(source, [&] { return 1 + random() % 255; });
  for (int trial = 0; trial < 500; ++trial) {
    alignas(64) std::array<unsigned char, 1024> target{};
    auto expected = target;
    const std::size_t to = trial % 2 == 0 ? 64 : random() % 128;
    const std::size_t from = random() % 128;
    const std::size_t bytes = random() % 800;
    copy_with(Stores::kStreaming, &target[to], &source[from], bytes);
    std::copy_n(&source[from], bytes, &expected[to]);
    REQUIRE(target == expected);
  }
}

TEST_CASE("staging takes the faster stores, and follows a change") {
  StoreChoice choice;
  for (const Stores faster : {Stores::kStreaming, Stores::kCached, Stores::kStreaming}) {
    int slow_chunks = 0;
    for (int chunk = 0; chunk < 4096; ++chunk) {
      const bool is_slow = choice.next() != faster;
      if (chunk >= 2048 && is_slow) ++slow_chunks;
      choice.note(4 << 20, is_slow ? 500 : 400);
    }
    CHECK(slow_chunks <= 2048 / 100);
  }
}

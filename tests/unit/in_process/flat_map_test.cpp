#include "interpose/record/flat_map.hpp"

#include <map>
#include <random>

#include "tests/support/catch.hpp"

TEST_CASE("a flat map holds what a tree would, through any additions and erasures") {
  std::mt19937_64 random(1);
  gpuopt::record::FlatMap<std::uint64_t, std::uint64_t> flat;
  std::map<std::uint64_t, std::uint64_t> tree;
  for (std::uint64_t step = 1; step <= 20'000; ++step) {
    const std::uint64_t key = random() % 200 << 21;
    const std::uint64_t* found = flat.find(key);
    REQUIRE((found != nullptr ? *found : 0) == (tree.contains(key) ? tree[key] : 0));
    if (step % 1000 == 0) {
      flat.erase_if([](std::uint64_t value) { return value % 3 == 0; });
      std::erase_if(tree, [](const auto& entry) { return entry.second % 3 == 0; });
    } else if (random() % 2 == 0) {
      flat[key] = tree[key] = step;
    } else {
      flat.erase(key);
      tree.erase(key);
    }
    REQUIRE(flat.size() == tree.size());
  }
}

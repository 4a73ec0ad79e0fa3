#include "interpose/optimize/block_table.hpp"

#include <algorithm>
#include <random>

#include "tests/support/catch.hpp"

using namespace gpuopt::optimize;

TEST_CASE("the table of blocks answers as a plain list would") {
  std::mt19937_64 random(1);
  BlockTable table;
  std::vector<Block> list;
  for (std::uint64_t step = 1; step <= 20'000; ++step) {
    const Address address = 8 * (random() % 8);
    if (random() % 2 == 0) {
      const Block block{.allocation = {address, 8 * (1 + random() % 2)}, .flags = step};
      std::size_t stale = 0;
      table.add(block, [&](const Block&) { ++stale; });
      REQUIRE(stale == std::erase_if(list, [&](const Block& other) {
                return other.holds(address, 1) || block.holds(other.allocation.address, 1);
              }));
      list.push_back(block);
    } else if (step % 50 == 0) {
      const auto is_even = [](const Block& block) { return block.flags % 2 == 0; };
      table.remove_if(is_even);
      std::erase_if(list, is_even);
    } else {
      table.remove(address);
      std::erase_if(list, [&](const Block& block) { return block.allocation.address == address; });
    }
    const Address asked = 4 * (random() % 20);
    const Block* found = table.containing(asked);
    const auto expected =
        std::ranges::find_if(list, [&](auto& one) { return one.holds(asked, 1); });
    REQUIRE((found != nullptr ? found->flags : 0) ==
            (expected != list.end() ? expected->flags : 0));
  }
}

#include "analysis/hardware/meter.hpp"

#include "tests/support/catch.hpp"
#include "tests/unit/timeline/fixtures.hpp"

using namespace gpuopt::hardware;

TEST_CASE("an AMD device's power is integrated, and it is found by HIP's UUID") {
  const gpuopt::testing::ScratchFolder pci;
  pci.write("0000:00:01.0/vendor", "0x8086\n");
  pci.write("0000:03:00.0/vendor", "0x1002\n");
  pci.write("0000:03:00.0/class", "0x038000\n");
  pci.write("0000:03:00.0/unique_id", "00000000000000af\n");
  const auto set = [&](const char* microwatts, const char* millidegrees) {
    pci.write("0000:03:00.0/hwmon/hwmon4/power1_input", microwatts);
    pci.write("0000:03:00.0/hwmon/hwmon4/temp1_input", millidegrees);
  };
  set("100000000\n", "71000\n");
  const std::vector<Card> cards = amd_cards(pci.path());
  REQUIRE(cards.size() == 1);
  CHECK(cards[0].uuid == "30303030303030303030303030306166");

  Meter meter(cards);
  meter.sample(10);
  set("300000000\n", "65000\n");
  meter.sample(12);
  CHECK(meter.of({cards[0].uuid}).joules == 400);
  CHECK(meter.of({cards[0].uuid}).peak_celsius == 71);
  CHECK(amd_cards(pci / "absent").empty());
}

TEST_CASE("what one of the devices does not tell is unknown for all") {
  double joules = 1000;
  const std::vector<Card> cards{{"a",
                                 [&] {
                                   return Reading{joules += 5, 1e6, 50};
                                 }},
                                {"b", [] { return Reading{.watts = 2}; }},
                                {"still", [] { return Reading{.joules = 7}; }}};
  Meter meter(cards);
  meter.sample(0);
  meter.sample(1);
  CHECK(meter.of({"a", "b"}).joules == 7);
  CHECK_FALSE(meter.of({"a", "b"}).peak_celsius);
  CHECK_FALSE(meter.of({"a", "another"}).joules);
  CHECK_FALSE(meter.of({"still"}).joules);
  CHECK_FALSE(meter.of({}).joules);
}

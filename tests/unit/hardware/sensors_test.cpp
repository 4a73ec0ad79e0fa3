#include <cstring>

#include "analysis/hardware/logger.hpp"
#include "kernels/measure.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/timeline/fixtures.hpp"

using namespace gpuopt;
using namespace gpuopt::hardware;

namespace {

constexpr std::uint64_t kSecond = 1'000'000'000;

struct Bus : testing::ScratchFolder {
  void add(const std::string& address, const char* vendor, const char* kind = "0x030000\n") const {
    write(address + "/vendor", vendor);
    write(address + "/class", kind);
  }
};

// Its memory is the host's, and its kernels do nothing.
struct IdleDevice : kernels::Device {
  void select() override {}
  void load_kernels() override {}
  kernels::Buffer allocate(std::size_t bytes) override {
    return reinterpret_cast<kernels::Buffer>(allocate_pinned(bytes));
  }
  void* allocate_pinned(std::size_t bytes) override { return std::calloc(bytes, 1); }
  void release(kernels::Buffer buffer) noexcept override { std::free(address(buffer)); }
  void release_pinned(void* host) noexcept override { std::free(host); }
  void upload(kernels::Buffer target, const void* host, std::size_t bytes) override {
    std::memcpy(address(target), host, bytes - bytes_dropped);
  }
  void download(void* host, kernels::Buffer source, std::size_t bytes) override {
    std::memcpy(host, address(source), bytes);
  }
  void copy_to(Device&, kernels::Buffer, kernels::Buffer, std::size_t) override {}
  void launch(const kernels::Launch&) override {}
  void finish() override {}
  static void* address(kernels::Buffer buffer) { return reinterpret_cast<void*>(buffer); }

  std::size_t bytes_dropped = 0;
};

}  // namespace

TEST_CASE("an AMD card gives what its files hold, and its audio function is no card") {
  const Bus pci;
  pci.add("0000:03:00.0", "0x1002\n");
  pci.add("0000:03:00.1", "0x1002\n", "0x040300\n");
  pci.write("0000:03:00.0/gpu_busy_percent", "42\n");
  pci.write("0000:03:00.0/mem_info_vram_total", "68702699520\n");
  pci.write("0000:03:00.0/mem_info_vram_used", "1024\n");
  pci.write("0000:03:00.0/hwmon/hwmon2/freq1_input", "1700000000\n");
  pci.write("0000:03:00.0/hwmon/hwmon2/temp2_input", "55000\n");
  const std::vector<Card> cards = amd_cards(pci.path());
  REQUIRE(cards.size() == 1);
  CHECK(cards[0].memory_bytes == 68702699520);
  const Reading now = cards[0].read();
  CHECK(now.utilisation == 0.42);
  CHECK(now.memory_bytes == 1024);
  CHECK(now.core_mhz == 1700);
  CHECK(now.celsius == 55);
  CHECK_FALSE(now.watts);
  CHECK_FALSE(now.throttle_reasons);

  CHECK(find_card(cards, "", "0000:03:00.0", 0x1002) == cards.data());
  CHECK(find_card(cards, "", "0000:03:00.0", 0x10de) == nullptr);
  CHECK(find_card(cards, "", "", 0x1002) == nullptr);
}

TEST_CASE("both of Intel's drivers are read, and power follows from energy") {
  const Bus pci;
  pci.add("0000:18:00.0", "0x8086\n");
  pci.write("0000:18:00.0/drm/card1/gt_act_freq_mhz", "1550\n");
  pci.write("0000:18:00.0/drm/card1/gt/gt0/throttle_reason_thermal", "1\n");
  pci.add("0000:29:00.0", "0x8086\n");
  pci.write("0000:29:00.0/tile0/gt0/freq0/act_freq", "2400\n");
  pci.write("0000:29:00.0/tile0/gt0/freq0/throttle/reason_pl1", "1\n");
  pci.write("0000:29:00.0/hwmon/hwmon3/energy1_input", "5000000\n");
  const std::vector<Card> cards = intel_cards(pci.path());
  REQUIRE(cards.size() == 2);
  CHECK(cards[0].read().core_mhz == 1550);
  CHECK(cards[0].read().throttle_reasons == std::vector<std::string>{"temperature"});

  Logger logger({}, kSecond);
  logger.add(cards[1].read(), 10 * kSecond);
  pci.write("0000:29:00.0/hwmon/hwmon3/energy1_input", "305000000\n");
  logger.add(cards[1].read(), 12 * kSecond);
  CHECK(logger.log().milliwatts.latest == 150'000U);
  CHECK(logger.log().millijoules == 300'000U);
  CHECK(logger.log().throttled.readings.sum == 0);
  CHECK_FALSE(logger.log().utilisation.is_known());
}

TEST_CASE(
    "lasting utilisation is a mean over the whole of its time, which a spike does not reset") {
  Logger logger({}, 300 * kSecond);
  for (std::uint64_t second = 0; second < 300; ++second)
    logger.add({.utilisation = second % 4 == 3 ? 1.0 : 0.0}, second * kSecond);
  CHECK_FALSE(logger.log().lasting_utilisation.is_known());
  for (std::uint64_t second = 300; second <= 600; ++second)
    logger.add({.utilisation = 1}, second * kSecond);
  CHECK(logger.log().lasting_utilisation.readings.min == 252);
  CHECK(logger.log().lasting_utilisation.latest == 1000U);
}

TEST_CASE("energy outlasts a failed reading and a counter that starts again") {
  Logger logger({}, kSecond);
  logger.add({.joules = 1000, .watts = 100}, 0);
  logger.add({}, kSecond);
  logger.add({.joules = 1200, .watts = 100}, 2 * kSecond);
  logger.add({.joules = 5, .watts = 100}, 3 * kSecond);
  CHECK(logger.log().millijoules == 300'000U);
}

TEST_CASE("a device that computes or copies wrongly gets no figures") {
  IdleDevice device;
  CHECK_THROWS_WITH(kernels::measure(device, {}, 64 << 10),
                    "the kernel that reads memory gave a wrong result");
  device.bytes_dropped = 4;
  CHECK_THROWS_WITH(kernels::measure(device, {}, 64 << 10),
                    "a copy to the device and back gave a wrong result");
}

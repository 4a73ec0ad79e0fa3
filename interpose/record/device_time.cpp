#include "interpose/record/device_time.hpp"

#include <bit>

#include "interpose/record/allowance.hpp"
#include "interpose/record/one_in.hpp"

namespace gpuopt::record {
namespace {

constexpr std::uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;

struct Kinds {
  static constexpr Local kLocal = Local::kKinds;

  // Kinds that share a slot share its count: taking turns in it, they would always look new.
  std::uint8_t samples[1 << 14] = {};
  OneIn<8> later_calls;
};

}  // namespace

std::uint64_t kind_of_launch(std::uint64_t kernel, std::uint64_t amount) {
  return std::rotl(kernel * kGoldenRatio, 29) + amount;
}

// Two size classes to each doubling.
std::uint64_t kind_of_transfer(std::uint64_t way, std::uint64_t bytes) {
  const auto width = static_cast<std::uint64_t>(std::bit_width(bytes));
  const std::uint64_t upper_half = width < 2 ? 0 : bytes >> (width - 2) & 1;
  return kind_of_launch(~way, width * 2 + upper_half);
}

// The less a sample would add, the more credit it must leave for kinds that are yet to come.
bool wants_sample(const Call& call, std::uint64_t kind) {
  constexpr std::uint8_t kEarlySamples = 4;
  constexpr std::int64_t kAdvanceNs = Allowances::kEventsAdvanceNs;
  auto& kinds = call.thread().local<Kinds>();
  std::uint8_t& samples = kinds.samples[kind * kGoldenRatio >> 50];
  std::int64_t reserve_ns = samples == 0 ? 0 : kAdvanceNs / 4;
  if (samples == kEarlySamples) [[likely]] {
    if (!kinds.later_calls.picks()) return false;
    reserve_ns = kAdvanceNs * 3 / 4;
  }
  if (Allowances::get().events.credit_ns(call) <= reserve_ns) return false;
  if (samples < kEarlySamples) ++samples;
  return true;
}

std::uint64_t amount_of(const LaunchShape& shape) {
  std::uint64_t amount = 1;
  for (const std::uint32_t side : shape.grid) amount *= std::max(side, 1U);
  for (const std::uint32_t side : shape.block) amount *= std::max(side, 1U);
  return amount;
}

protocol::DeviceTimeRecord describe_sample(const Call& call) {
  namespace flags = protocol::call_flags;
  const protocol::CallRecord& made = call.record();
  protocol::DeviceTimeRecord sample{};
  sample.flags = made.flags & (flags::kPageable | flags::kGraph | flags::kPeer);
  sample.effect = made.effect;
  sample.device = made.device;
  sample.source = protocol::TimeSource::kEvents;
  if (made.effect == protocol::Effect::kLaunch) {
    sample.kernel = made.launch.kernel;
    sample.amount = amount_of({std::to_array(made.launch.grid), std::to_array(made.launch.block)});
  } else {
    sample.amount = made.transfer.bytes;
    sample.direction = made.transfer.direction;
  }
  return sample;
}

void record_sample(Call& call, protocol::DeviceTimeRecord sample, std::uint64_t duration_ns) {
  sample.duration_ns = duration_ns;
  call.count(protocol::Counter::kTimingSamples);
  call.thread().lane.append(protocol::RecordType::kDeviceTime, sample);
}

}  // namespace gpuopt::record

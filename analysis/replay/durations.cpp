#include "analysis/replay/durations.hpp"

#include <bit>
#include <numeric>

namespace gpuopt::replay {
namespace {

namespace call_flags = protocol::call_flags;

constexpr std::size_t kMaxKeys = 16384;
// Below this, a copy's time is its latency.
constexpr std::uint64_t kLeastScaledBytes = 16 << 10;
// Below this, the host's delay between two events, which only ever adds, is much of a sample.
constexpr Nanos kBarelyResolved = 15 * kMicrosecond;

inline std::pair<std::uint64_t, std::uint64_t> key_of(const Op& op) {
  const std::uint64_t device = std::uint64_t{op.device} << 40U;
  if (op.is_kernel()) return {device | op.kernel, op.amount};
  if (op.kind == Kind::kLaunch) return {device | 1ULL << 32U, 0};
  const std::uint64_t sort =
      static_cast<std::uint64_t>(op.direction) << 3U | (op.has(call_flags::kPeer) ? 4U : 0U) |
      (op.kind == Kind::kSet ? 2U : 0U) | (op.has(call_flags::kPageable) ? 1U : 0U);
  return {device | 2ULL << 32U | sort, std::bit_width(op.amount)};
}

double scale_of(const Op& op) {
  return op.kind == Kind::kLaunch ? 1 : static_cast<double>(std::max(op.amount, kLeastScaledBytes));
}

}  // namespace

void Durations::add(const protocol::DeviceTimeRecord& sample, std::uint32_t kernel) {
  using protocol::Effect;
  // A graph's nodes have no call of their own.
  if ((sample.flags & call_flags::kGraph) != 0 &&
      (sample.kernel != 0 || sample.effect != Effect::kLaunch)) {
    return;
  }
  const Op op{
      .amount = sample.amount,
      .kernel = kernel,
      .flags = sample.flags,
      .device = static_cast<std::uint8_t>(std::min<std::size_t>(sample.device, kMaxDevices - 1)),
      .kind = kind_of(sample.effect).value_or(Kind::kSet),
      .direction =
          sample.effect == Effect::kCopy ? sample.direction : protocol::Direction::kUnknown};
  if (samples_.size() == kMaxKeys && !samples_.contains(key_of(op))) return;
  Readings& readings = samples_[key_of(op)];
  const std::uint64_t least_ns =
      timeline::minus_or_zero(sample.duration_ns, sample.possible_latency_ns);
  readings.as_taken.add(static_cast<Nanos>(sample.duration_ns) / scale_of(op));
  readings.if_idle.add(static_cast<Nanos>(least_ns) / scale_of(op));
}

// The mean of the middle half, which a first launch's compilation or a preempted one cannot move.
Nanos Durations::typical(Samples& samples, double scale) {
  if (samples.typical) return *samples.typical;
  auto sorted = samples.recent;
  const auto count = static_cast<std::ptrdiff_t>(std::min(samples.count, sorted.size()));
  std::sort(sorted.begin(), sorted.begin() + count);
  const std::ptrdiff_t left_out = (count + 1) / 4;
  const Nanos mean =
      std::accumulate(sorted.begin() + left_out, sorted.begin() + count - left_out, 0.0) /
      static_cast<double>(count - 2 * left_out);
  return samples.typical.emplace(mean * scale < kBarelyResolved ? sorted.front() : mean);
}

// Where there is no sample of that very size, the nearest stands in.
Durations::Readings* Durations::readings_for(const Key& key) {
  auto found = samples_.lower_bound(key);
  const auto is_alike = [&](auto at) {
    return at != samples_.end() && at->first.first == key.first;
  };
  if (found != samples_.begin() && (found == samples_.end() || found->first != key)) {
    const auto below = std::prev(found);
    if (is_alike(below) &&
        (!is_alike(found) || key.second - below->first.second < found->first.second - key.second)) {
      found = below;
    }
  }
  return is_alike(found) ? &found->second : nullptr;
}

Durations::Estimate Durations::estimate_for(const Key& key, double scale) {
  Readings* readings = readings_for(key);
  if (readings == nullptr) return {};
  return {true, typical(readings->as_taken, scale), typical(readings->if_idle, scale)};
}

void Durations::estimate(Window& window) {
  estimates_.forget();
  for (Op& op : window.work) {
    const Key key = key_of(op);
    const double scale = scale_of(op);
    const Estimate estimate = estimates_.get(key, [&] { return estimate_for(key, scale); });
    if (!estimate.exists) continue;
    op.is_timed = true;
    op.work = op.sampled = estimate.as_taken * scale;
    op.if_idle = std::min(op.sampled, estimate.if_idle * scale);
  }
}

}  // namespace gpuopt::replay

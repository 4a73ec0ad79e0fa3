#include "analysis/replay/hook_time.hpp"

#include "interpose/protocol/timeline_records.hpp"

namespace gpuopt::replay {
namespace {

// With fewer, one first call that loads or unwinds could pass for the usual.
constexpr std::size_t kLeastSamples = 3;
// A longer lead holds a wait that fast mode had put off, which a bare run spends too.
constexpr Nanos kMostLead = 20 * kMicrosecond;

// Returns what it took: less than wanted where time would fall below least.
Nanos shorten(Nanos& time, Nanos wanted, Nanos least) {
  const Nanos taken = std::max(0.0, std::min(wanted, time - least));
  time -= taken;
  return taken;
}

}  // namespace

bool HookTime::add(timeline::Bytes record) {
  protocol::HookTimeRecord sample;
  if (!timeline::take(record, sample)) return false;
  const std::optional<Kind> kind = kind_of(sample.effect);
  if (!kind) return false;
  if (sample.lead_ns > kMostLead) return true;
  Samples& samples = samples_[static_cast<std::size_t>(*kind)];
  samples.latest[samples.count++ % samples.latest.size()] = {static_cast<Nanos>(sample.lead_ns),
                                                             static_cast<Nanos>(sample.lag_ns),
                                                             static_cast<Nanos>(sample.tail_ns)};
  return true;
}

// Medians, because a thread may lose its processor inside a hook.
HookTime::Cost HookTime::Samples::typical() const {
  if (count < kLeastSamples) return {};
  auto copy = latest;
  const std::span<Cost> known = std::span(copy).first(std::min(count, copy.size()));
  const auto median = [&](Nanos Cost::*part) {
    const auto middle = known.begin() + (std::ssize(known) - 1) / 2;
    std::ranges::nth_element(known, middle, {}, part);
    return *middle.*part;
  };
  return {median(&Cost::lead), median(&Cost::lag), median(&Cost::tail)};
}

void HookTime::take_out(Window& window) {
  std::array<Cost, kKinds> costs;
  std::ranges::transform(samples_, costs.begin(), &Samples::typical);
  for (Op& op : window.ops) {
    const Cost& cost = costs[static_cast<std::size_t>(op.kind)];
    shorten(op.think, std::exchange(last_tails_[op.thread], cost.tail), 0);
    if (op.has(protocol::call_flags::kNotAsWritten)) continue;
    // The lead of a call that blocked passed while the device was still at work.
    const Nanos lead = std::max(0.0, cost.lead - op.blocked());
    const Nanos copying = op.awaits != Awaits::kNothing ? op.work : 0;
    op.end -= shorten(op.own, lead + cost.lag, copying);
  }
}

}  // namespace gpuopt::replay

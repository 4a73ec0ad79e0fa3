#include "analysis/replay/charts.hpp"

#include <bit>
#include <numeric>

#include "analysis/replay/accounts.hpp"

namespace gpuopt::replay {
namespace {

using protocol::MemoryKind;
using Series = std::vector<std::uint64_t>;

constexpr std::size_t kBuckets = 256;
constexpr std::uint64_t kShortestBucketNs = 1000;
constexpr std::size_t kMostStreamRows = 12;
constexpr std::size_t kMostBands = 12;
// A site gets a band with its first block of at least this part of the peak so far.
constexpr std::uint64_t kBandParts = 32;
constexpr std::size_t kMostSlices = 120;

void add_pairs(Series& series) {
  for (std::size_t i = 0; i < series.size(); i += 2)
    series[i / 2] = series[i] + (i + 1 < series.size() ? series[i + 1] : 0);
  series.resize((series.size() + 1) / 2);
}

}  // namespace

void Charts::halve() {
  time_.bucket_ns *= 2;
  for (timeline::DeviceTime& device : time_.devices) add_pairs(device.busy);
  for (timeline::StreamTime& stream : time_.streams) {
    add_pairs(stream.kernels);
    add_pairs(stream.transfers);
  }
  for (std::size_t i = 0; i < highest_.size(); i += 2) {
    const std::size_t higher = i + 1 < highest_.size() && highest_[i + 1] > highest_[i] ? i + 1 : i;
    highest_[i / 2] = highest_[higher];
    for (timeline::MemoryBand& band : time_.memory) band.bytes[i / 2] = band.bytes[higher];
  }
  highest_.resize((highest_.size() + 1) / 2);
  for (timeline::MemoryBand& band : time_.memory) band.bytes.resize(highest_.size());
}

void Charts::make_room(Nanos first, Nanos last) {
  if (time_.bucket_ns == 0) {
    time_.first_ns = whole(first);
    time_.bucket_ns = kShortestBucketNs;
    time_.memory.emplace_back();
    held_.push_back(0);
  }
  time_.last_ns = std::max(time_.last_ns, whole(last));
  while (time_.span_ns() / time_.bucket_ns >= kBuckets) halve();
}

inline std::size_t Charts::bucket_of(Nanos time) const {
  // A bucket is the shortest one, doubled so many times.
  const int doublings = std::countr_zero(time_.bucket_ns) - std::countr_zero(kShortestBucketNs);
  const std::uint64_t elapsed_ns = timeline::minus_or_zero(whole(time), time_.first_ns);
  return std::min(elapsed_ns / kShortestBucketNs >> doublings, kBuckets - 1);
}

void Charts::spread(Nanos start, Nanos end, Series& series) const {
  const std::size_t last = bucket_of(end);
  if (series.size() <= last) series.resize(last + 1);
  for (std::size_t bucket = bucket_of(start); bucket < last; ++bucket) {
    const auto edge = static_cast<Nanos>(time_.first_ns + (bucket + 1) * time_.bucket_ns);
    series[bucket] += whole(edge - std::exchange(start, edge));
  }
  series[last] += whole(end - start);
}

std::optional<std::uint32_t> Charts::stream_row(const Op& op) {
  std::optional<std::uint32_t>& row = stream_rows_[op.stream];
  if (!row && time_.streams.size() < kMostStreamRows) {
    row = static_cast<std::uint32_t>(time_.streams.size());
    time_.streams.push_back({op.device, op.order == Order::kLegacy});
  }
  return row;
}

void Charts::add_busy_time(const Window& window) {
  Window::Selection work = window.work;
  if (!std::ranges::is_sorted(work, {}, &Op::device_start))
    std::ranges::sort(work, {}, &Op::device_start);
  for (const Op& op : work) {
    if (const std::optional<std::uint32_t> row = stream_row(op)) {
      timeline::StreamTime& stream = time_.streams[*row];
      spread(op.device_start, op.device_end,
             op.kind == Kind::kLaunch ? stream.kernels : stream.transfers);
    }
    Nanos& busy_until = busy_until_[op.device];
    if (op.device_end <= busy_until) continue;
    const Nanos start = std::max(op.device_start, std::exchange(busy_until, op.device_end));
    timeline::DeviceTime& device = device_row(time_, op.device);
    device.busy_ns += whole(op.device_end - start);
    spread(start, op.device_end, device.busy);
  }
}

void Charts::add_memory(const Op& op) {
  const std::size_t bucket = bucket_of(op.start);
  const auto total = [this] { return std::accumulate(held_.begin(), held_.end(), 0ULL); };
  if (highest_.size() <= bucket) {
    highest_.resize(bucket + 1, total());
    for (std::size_t i = 0; i < held_.size(); ++i)
      time_.memory[i].bytes.resize(bucket + 1, held_[i]);
  }
  const bool is_on_device = op.memory == MemoryKind::kDevice || op.memory == MemoryKind::kManaged;
  if ((op.kind != Kind::kAllocate && op.kind != Kind::kFree) || !is_on_device) return;
  auto band = static_cast<std::size_t>(
      std::ranges::find(time_.memory, op.site, &timeline::MemoryBand::site) - time_.memory.begin());
  if (band == held_.size()) {
    if (op.kind == Kind::kAllocate && band < kMostBands && op.amount >= peak_ / kBandParts) {
      time_.memory.push_back({op.site, Series(highest_.size())});
      held_.push_back(0);
    } else {
      band = 0;
    }
  }
  if (op.kind == Kind::kFree) {
    // The rest was allocated before its site had a band.
    const std::uint64_t own = std::min(held_[band], op.amount);
    held_[band] -= own;
    held_[0] = timeline::minus_or_zero(held_[0], op.amount - own);
    return;
  }
  held_[band] += op.amount;
  if (total() <= highest_[bucket]) return;
  highest_[bucket] = total();
  peak_ = std::max(peak_, highest_[bucket]);
  for (std::size_t i = 0; i < held_.size(); ++i) time_.memory[i].bytes[bucket] = held_[i];
}

// From the middle of the window, where neither start-up nor clean-up is likely to be.
void Charts::keep_slices(const Window& window) {
  const auto count = window.work.size();
  if (count < time_.slices.size()) return;
  time_.slices.clear();
  std::size_t skipped = timeline::minus_or_zero(count, kMostSlices) / 2;
  for (const Op& op : window.work) {
    if (time_.slices.size() == kMostSlices) break;
    const std::optional<std::uint32_t> row = stream_rows_[op.stream];
    if (!row) continue;
    if (skipped != 0) {
      --skipped;
      continue;
    }
    using protocol::Effect;
    const Effect effect = op.kind == Kind::kLaunch ? Effect::kLaunch
                          : op.kind == Kind::kCopy ? Effect::kCopy
                                                   : Effect::kSet;
    time_.slices.push_back({*row, effect, op.direction, op.kernel,
                            op.kind == Kind::kLaunch ? 0 : op.amount, whole(op.device_start),
                            whole(op.device_end)});
  }
}

void Charts::add(const Window& window) {
  if (window.ops.empty()) return;
  Nanos last = 0;
  for (const Op& op : window.ops) last = std::max(last, std::max(op.end, op.device_end));
  make_room(window.ops.front().start, last);
  add_busy_time(window);
  for (const Op& op : window.memory_calls) add_memory(op);
  add_memory({.start = last});
  keep_slices(window);
}

}  // namespace gpuopt::replay

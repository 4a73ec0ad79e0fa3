#include "interpose/record/timeline.hpp"

#include <cstring>
#include <utility>

namespace gpuopt::record {
namespace {

using protocol::RecordType;

constinit std::atomic<std::uint64_t> lowest_address = UINT64_MAX;
constinit std::atomic<std::uint64_t> highest_address = 0;
constinit std::atomic<std::uint64_t> blocks_seen = 0;

// Keeps a thread from saying the same again and again.
struct RecentMarks {
  static constexpr Local kLocal = Local::kMarks;

  std::uint64_t effects_at_last_poll = 0;
  bool has_polled[2] = {};  // since then, by whether the work had ended
  std::uint64_t stored[2048] = {};
};

template <typename Visit>
void for_each_possible_address(const void* data, std::size_t bytes, Visit visit) {
  const std::uint64_t lowest = lowest_address.load(std::memory_order_relaxed);
  const std::uint64_t highest = highest_address.load(std::memory_order_relaxed);
  for (std::size_t offset = 0; offset + sizeof lowest <= bytes; offset += sizeof lowest) {
    std::uint64_t word = 0;
    std::memcpy(&word, static_cast<const std::byte*>(data) + offset, sizeof word);
    if (word >= lowest && word <= highest) visit(word);
  }
}

}  // namespace

void mark(Call& call, const Mark& what) {
  if (!keeps_timeline() || !call.is_in_this_process()) return;
  const protocol::MarkRecord record{{},          what.kind,   what.device, 0, call.start_ns(),
                                    what.stream, what.object, what.bytes};
  call.thread().lane.append(RecordType::kMark, record);
}

void mark_polled(Call& call, std::uint8_t device, std::uint64_t stream, std::uint64_t event,
                 bool has_ended) {
  if (!keeps_timeline()) return;
  auto& recent = call.thread().local<RecentMarks>();
  if (recent.effects_at_last_poll != call.thread().effects) {
    recent.effects_at_last_poll = call.thread().effects;
    recent.has_polled[0] = recent.has_polled[1] = false;
  }
  if (std::exchange(recent.has_polled[has_ended ? 1 : 0], true)) return;
  mark(call, {MarkKind::kPolled, device, stream, event, has_ended ? 1U : 0U});
}

void note_block(std::uint64_t address, std::uint64_t bytes) {
  if (bytes == 0) return;
  blocks_seen.fetch_add(1, std::memory_order_relaxed);
  std::uint64_t lowest = lowest_address.load();
  while (address < lowest && !lowest_address.compare_exchange_weak(lowest, address)) {
  }
  const std::uint64_t end = address + bytes;
  std::uint64_t highest = highest_address.load();
  while (end > highest && !highest_address.compare_exchange_weak(highest, end)) {
  }
}

void mark_stored_addresses(Call& call, std::uint64_t source, std::uint64_t bytes) {
  constexpr std::uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;
  // After an allocation, the same word may be in a new block.
  const std::uint64_t salt = blocks_seen.load(std::memory_order_relaxed) << 48;
  for_each_possible_address(reinterpret_cast<const void*>(source), bytes, [&](std::uint64_t word) {
    std::uint64_t& marked = call.thread().local<RecentMarks>().stored[word * kGoldenRatio >> 53];
    if (marked == (word ^ salt)) return;
    marked = word ^ salt;
    mark_escaped(call, word);
  });
}

void LaunchAddresses::scan(const void* parameter, std::size_t bytes) {
  for_each_possible_address(parameter, bytes, [&](std::uint64_t word) { add(word); });
}

void LaunchAddresses::emit(Call& call) const {
  if (count_ > protocol::kMaxLaunchAddresses) return;
  call.thread().lane.append_words(RecordType::kAddresses, protocol::AddressesRecord{{}, count_},
                                  {words_, count_});
}

}  // namespace gpuopt::record

#include "interpose/record/lane.hpp"

#include <sched.h>

#include <cstring>

namespace gpuopt::record {

using protocol::RecordHeader;

// The flag also keeps out a signal handler that interrupts a write, so the wait for it is bounded.
bool Lane::begin_writing() {
  if (!shared_) [[likely]] {
    if (writing_.load(std::memory_order_relaxed)) return false;
    writing_.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return true;
  }
  for (int attempt = 0; attempt < 1000; ++attempt) {
    if (!writing_.exchange(true, std::memory_order_acquire)) return true;
    sched_yield();
  }
  return false;
}

bool Lane::has_room_until(std::uint64_t position) {
  if (position - drained_seen_ <= ring_bytes_) return true;
  drained_seen_ = header_->drained.load(std::memory_order_acquire);
  return position - drained_seen_ <= ring_bytes_;
}

bool Lane::append_bytes(protocol::RecordType type, std::string_view record,
                        std::initializer_list<std::string_view> tails) {
  std::size_t used = record.size();
  for (const std::string_view tail : tails) used += tail.size();
  const std::size_t bytes = (used + 7) & ~std::size_t{7};
  if (bytes > protocol::kMaxRecordBytes || !begin_writing()) {
    count(protocol::Counter::kLostRecords);
    return false;
  }

  const std::uint64_t position = header_->written.load(std::memory_order_relaxed);
  const std::size_t offset = position & (ring_bytes_ - 1);
  const std::size_t padding = offset + bytes > ring_bytes_ ? ring_bytes_ - offset : 0;
  const bool fits = has_room_until(position + padding + bytes);
  if (fits) {
    std::byte* ring = protocol::ring_of(header_);
    if (padding != 0) {
      const RecordHeader filler{protocol::RecordType::kPadding,
                                static_cast<std::uint16_t>(padding)};
      std::memcpy(ring + offset, &filler, sizeof filler);
    }
    std::byte* start = padding != 0 ? ring : ring + offset;
    std::memset(start + bytes - 8, 0, 8);
    std::memcpy(start, record.data(), record.size());
    const RecordHeader header{type, static_cast<std::uint16_t>(bytes)};
    std::memcpy(start, &header, sizeof header);
    std::byte* end = start + record.size();
    for (const std::string_view tail : tails) {
      if (!tail.empty()) std::memcpy(end, tail.data(), tail.size());  // its data may be null
      end += tail.size();
    }
    header_->written.store(position + padding + bytes, std::memory_order_release);
  } else {
    count(protocol::Counter::kLostRecords);
  }
  writing_.store(false, std::memory_order_release);
  return fits;
}

}  // namespace gpuopt::record

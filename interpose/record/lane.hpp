#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <span>
#include <string_view>

#include "interpose/protocol/records.hpp"
#include "interpose/protocol/segment.hpp"

namespace gpuopt::record {

// The writing end of one lane. It never waits for the watcher, and is async-signal-safe.
class alignas(64) Lane {
 public:
  // A shared lane takes the threads for which no lane was left.
  Lane(protocol::LaneHeader* header, std::uint32_t ring_bytes, bool shared)
      : header_(header), ring_bytes_(ring_bytes), shared_(shared) {}

  void count(protocol::Counter counter, std::uint64_t amount = 1) {
    add(header_->counters[static_cast<std::size_t>(counter)], amount);
  }

  void count_call(std::uint16_t call, bool failed, std::uint64_t host_ns) {
    protocol::CallTotals& totals = header_->calls[call];
    add(totals.count, 1);
    add(totals.host_ns, host_ns);
    if (failed) add(totals.errors, 1);
  }

  // Writes record, then each tail. False, and counted as lost, when there is no room.
  template <typename Record>
  bool append(protocol::RecordType type, const Record& record,
              std::initializer_list<std::string_view> tails) {
    return append_bytes(type, {reinterpret_cast<const char*>(&record), sizeof record}, tails);
  }

  // The same for a record with no tail, or with one of whole words.
  template <typename Record>
  [[gnu::always_inline]] bool append(protocol::RecordType type, const Record& record) {
    return append_words(type, record, {});
  }

  template <typename Record>
  [[gnu::always_inline]] bool append_words(protocol::RecordType type, const Record& record,
                                           std::span<const std::uint64_t> words) {
    const std::size_t bytes = sizeof record + words.size_bytes();
    std::byte* start = sizeof record % 8 == 0 ? begin_plain_write(bytes) : nullptr;
    if (start == nullptr) [[unlikely]]
      return append(type, record,
                    {{reinterpret_cast<const char*>(words.data()), words.size_bytes()}});
    const protocol::RecordHeader header{type, static_cast<std::uint16_t>(bytes)};
    std::memcpy(start, &record, sizeof record);
    std::memcpy(start, &header, sizeof header);
    // Volatile, or the few words would be copied by a call.
    auto* tail = reinterpret_cast<volatile std::uint64_t*>(start + sizeof record);
    for (const std::uint64_t word : words) *tail++ = word;
    header_->written.store(header_->written.load(std::memory_order_relaxed) + bytes,
                           std::memory_order_release);
    writing_.store(false, std::memory_order_release);
    return true;
  }

 private:
  // With one writer, a plain store does the work of a locked add at a fraction of its cost.
  void add(std::atomic<std::uint64_t>& total, std::uint64_t amount) const {
    if (shared_) [[unlikely]] {
      total.fetch_add(amount, std::memory_order_relaxed);
    } else {
      total.store(total.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
    }
  }

  // Null, with nothing begun, unless the lane is this thread's and the record simply fits.
  [[gnu::always_inline]] std::byte* begin_plain_write(std::size_t bytes) {
    if (shared_ || writing_.load(std::memory_order_relaxed)) return nullptr;
    writing_.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const std::uint64_t position = header_->written.load(std::memory_order_relaxed);
    const std::size_t offset = position & (ring_bytes_ - 1);
    if (offset + bytes > ring_bytes_ || position + bytes - drained_seen_ > ring_bytes_) {
      writing_.store(false, std::memory_order_relaxed);
      return nullptr;
    }
    // The watcher read these lines last, so they are in another core's cache or in none.
    constexpr std::size_t kLookAheadBytes = 1024;
    std::byte* start = protocol::ring_of(header_) + offset;
    __builtin_prefetch(start + kLookAheadBytes, 1);
    return start;
  }

  [[gnu::noinline]] bool append_bytes(protocol::RecordType type, std::string_view record,
                                      std::initializer_list<std::string_view> tails);
  bool begin_writing();
  bool has_room_until(std::uint64_t position);

  protocol::LaneHeader* header_;
  std::uint32_t ring_bytes_;
  bool shared_;
  std::atomic<bool> writing_ = false;
  std::uint64_t drained_seen_ = 0;  // spares the hot path a line that the watcher writes
};

// A C string as a record's tail, with its NUL.
inline std::string_view with_nul(const char* text) {
  return {text, std::string_view(text).size() + 1};
}

}  // namespace gpuopt::record

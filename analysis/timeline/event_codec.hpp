#pragma once

// Events as a recording stores them. Unlike the records in shared memory, this form never changes:
// it only gains event types, and fields at an event's end.

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "analysis/timeline/aggregator.hpp"
#include "analysis/timeline/record_decoder.hpp"

namespace gpuopt::timeline {

struct CallEvent {
  std::uint64_t start_ns = 0;
  std::uint64_t duration_ns = 0;
  std::uint16_t call = 0;  // index into the process's call names
  protocol::Effect effect = protocol::Effect::kOther;
  std::uint16_t flags = 0;
  std::uint8_t device = 0;
  std::int32_t status = 0;
  std::uint32_t site = kUnknown;
  std::uint64_t stream = 0;
  std::array<std::uint64_t, 8> details{};  // by effect; docs/recording.md lists them
  std::uint32_t thread = 0;                // counts from 1 in its process; 0 is unknown

  bool operator==(const CallEvent&) const = default;
};

using Event = std::variant<CallEvent, FileEvent>;

// The contents of one block, which can be read without any other.
class EventEncoder {
 public:
  void add(const protocol::CallRecord& call, const CallNumbers& numbers, std::uint32_t thread);
  void add(const CallEvent& event);
  void add(const FileEvent& event);

  std::string_view bytes() const { return {buffer_.data(), used_}; }
  std::uint64_t count() const { return count_; }
  void clear();
  void release_memory();

 private:
  // Where the fields of the next event go, which take most_bytes at most.
  char* begin_event(std::size_t most_bytes);
  void end_event(std::uint8_t type, char* end);
  char* begin_call(std::uint32_t thread);
  void end_call(std::uint64_t start_ns, char* end);

  std::vector<char> buffer_;
  std::size_t used_ = 0;
  std::uint64_t count_ = 0;
  std::uint64_t previous_ns_ = 0;
  std::uint32_t thread_ = 0;
};

// Skips events of unknown types.
void decode_events(std::string_view block, const std::function<void(const Event&)>& visit);

}  // namespace gpuopt::timeline

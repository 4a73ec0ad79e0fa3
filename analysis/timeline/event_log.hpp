#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <string>

#include "analysis/timeline/event_codec.hpp"

namespace gpuopt::timeline {

// One process's events on disk, as numbered parts. To stay within its limit it deletes the oldest
// part but the first, which leaves the start of the job and its most recent events.
class EventLog {
 public:
  EventLog(std::string path_prefix, std::uint64_t limit_bytes)
      : path_prefix_(std::move(path_prefix)), limit_bytes_(limit_bytes) {}

  // How many bytes of events to gather for a block.
  std::uint64_t block_bytes() const {
    return std::clamp<std::uint64_t>(limit_bytes_ / 32, 1024, 256U << 10U);
  }
  // Gives this much of the limit to the process's other files, making room if need be.
  void reserve(std::uint64_t bytes);
  // Throws std::runtime_error when the disk fails; the log stays usable.
  void append(const EventEncoder& events);

  std::uint64_t events_on_disk() const;

 private:
  struct Part {
    std::uint64_t number;
    std::uint64_t bytes = 0;
    std::uint64_t events = 0;
    bool closed = false;  // as after a failed write, where a reader would stop
  };

  std::string path_of(const Part& part) const;
  bool has_room(const Part& part, std::uint64_t bytes) const;
  bool make_room(std::uint64_t bytes);

  std::string path_prefix_;
  std::uint64_t limit_bytes_;
  std::uint64_t reserved_bytes_ = 0;
  std::uint64_t next_number_ = 0;
  std::deque<Part> parts_;
};

}  // namespace gpuopt::timeline

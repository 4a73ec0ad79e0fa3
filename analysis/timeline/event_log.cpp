#include "analysis/timeline/event_log.hpp"

#include <stdexcept>

#include "analysis/timeline/block_file.hpp"
#include "analysis/timeline/file_io.hpp"

namespace gpuopt::timeline {

std::string EventLog::path_of(const Part& part) const {
  return path_prefix_ + std::to_string(part.number);
}

bool EventLog::has_room(const Part& part, std::uint64_t bytes) const {
  const bool is_first = &part == &parts_.front();
  return !part.closed && part.bytes + bytes <= limit_bytes_ / (is_first ? 4 : 16);
}

bool EventLog::make_room(std::uint64_t bytes) {
  std::uint64_t needed = reserved_bytes_ + bytes;
  for (const Part& part : parts_) needed += part.bytes;
  while (needed > limit_bytes_ && parts_.size() > 1) {
    needed -= parts_[1].bytes;
    ::unlink(path_of(parts_[1]).c_str());
    parts_.erase(parts_.begin() + 1);
    parts_.front().closed = true;  // what comes now does not continue it
  }
  return needed <= limit_bytes_;
}

void EventLog::reserve(std::uint64_t bytes) {
  reserved_bytes_ = bytes;
  make_room(0);
}

void EventLog::append(const EventEncoder& events) {
  const std::string header = file_header();
  std::string bytes = encode_block(BlockType::kEvents, events.bytes());
  if (!make_room(header.size() + bytes.size())) return;
  if (parts_.empty() || !has_room(parts_.back(), bytes.size())) {
    parts_.push_back({next_number_++});
    bytes.insert(0, header);
  }
  Part& part = parts_.back();
  try {
    append_to_file(path_of(part), bytes);
  } catch (const std::runtime_error&) {
    part.closed = true;
    part.bytes += bytes.size();
    if (part.events == 0) {
      ::unlink(path_of(part).c_str());
      parts_.pop_back();
    }
    throw;
  }
  part.bytes += bytes.size();
  part.events += events.count();
}

std::uint64_t EventLog::events_on_disk() const {
  std::uint64_t events = 0;
  for (const Part& part : parts_) events += part.events;
  return events;
}

}  // namespace gpuopt::timeline

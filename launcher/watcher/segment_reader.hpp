#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "analysis/timeline/process_facts.hpp"
#include "interpose/protocol/raw_system.hpp"
#include "interpose/protocol/records.hpp"
#include "interpose/protocol/segment.hpp"

namespace gpuopt::watcher {

// Whole records, back to back, copied out of one lane.
struct Batch : std::vector<std::byte> {
  std::uint32_t lane = 0;
};

// Reads one process's shared memory. A wild write in the job can change any byte of it at any time,
// so the layout is checked once and kept here, and every count is clamped as it is read.
class SegmentReader {
 public:
  // Throws std::runtime_error, with a clause that says what is wrong.
  explicit SegmentReader(const protocol::Descriptor& segment);

  // Without the pid and the root flag, which the segment is not trusted for.
  const timeline::Identity& identity() const { return identity_; }
  timeline::Snapshot snapshot() const;
  bool left_in_order() const;
  std::uint32_t file_records() const;

  // Appends what is new and frees its room. Gives the share of the fullest ring that was in use.
  // One thread at a time; the const members may be called meanwhile.
  double drain(std::vector<Batch>& batches);

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(protocol::SegmentHeader* header) const;
  };

  // Reading an unused lane would allocate its pages.
  std::uint32_t lanes_used() const;
  protocol::LaneHeader& lane(std::uint32_t index) const;

  std::unique_ptr<protocol::SegmentHeader, Unmap> header_{nullptr, Unmap{0}};
  std::uint32_t lane_count_ = 0;
  std::uint32_t ring_bytes_ = 0;
  timeline::Identity identity_;
  std::vector<std::uint64_t> drained_;
};

// packed holds arguments, each followed by a NUL; the last may be cut short.
std::vector<std::string> unpack_command(std::span<const char> packed, std::size_t bytes);

}  // namespace gpuopt::watcher

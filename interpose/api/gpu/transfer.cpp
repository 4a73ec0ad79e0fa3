#include "interpose/api/gpu/transfer.hpp"

#include "interpose/loader/readable.hpp"
#include "interpose/record/contents.hpp"
#include "interpose/record/device_time.hpp"
#include "interpose/record/downloads.hpp"
#include "interpose/record/timeline.hpp"

namespace gpuopt::gpu {

using protocol::Direction;

// With unified addresses, a driver accepts device memory where a call says host memory.
bool Located::may_be_read() const {
  constexpr std::uint64_t kWriteCombinedOrIo = 4;
  return block ? (block->flags & kWriteCombinedOrIo) == 0
               : loader::is_readable(address & ~std::uint64_t{7});
}

// Our first event would order streams even where the program's call does nothing or is refused.
void consider_timing(Sample& sample, const Transfer& copy, bool is_blocking) {
  const auto is_sound = [&](const Located& end) {
    return end.block ? end.block->holds(end.address, copy.bytes)
                     : end.place == Place::kPageable && end.address != 0;
  };
  const Direction direction = copy.direction();
  if (copy.bytes == 0 || copy.target.address == copy.source.address || !is_sound(copy.target) ||
      !is_sound(copy.source) || direction == Direction::kHostToHost) {
    return;
  }
  // That asks the stream whether a download has arrived.
  if (direction == Direction::kDeviceToHost && record::hashes_downloads()) return;
  using enum Sample::Manner;
  Sample::Manner manner = is_blocking ? kBlocks : kQueues;
  if (copy.has_pageable_end()) manner = kBlocks;
  if (is_blocking && direction == Direction::kDeviceToDevice) manner = kMayBlock;
  const std::uint64_t way = static_cast<std::uint64_t>(direction) * 2 +
                            (copy.has_pageable_end() || copy.is_between_devices() ? 1 : 0);
  sample.consider(record::kind_of_transfer(way, copy.bytes), manner);
}

void sample_contents(Scope& scope, const Transfer& copy, bool is_blocking) {
  if (!record::keeps_timeline()) return;
  const bool is_upload = copy.direction() == Direction::kHostToDevice;
  const Located& host = is_upload ? copy.source : copy.target;
  const bool scans = is_upload && record::may_store_addresses(host.address, copy.bytes);
  // A copy from managed memory may return before its bytes have arrived.
  const bool is_stable =
      is_upload ? is_blocking || !record::may_be_written_late(host.address, copy.bytes)
                : is_blocking && host.is_on_host() && copy.source.place == Place::kDevice;
  const bool samples = is_stable && record::wants_content(scope.call, copy.bytes);
  if ((!scans && !samples) || !host.may_be_read()) return;
  if (scans) record::mark_stored_addresses(scope.call, host.address, copy.bytes);
  if (samples) record::sample_content(scope.call, host.address, copy.bytes, is_upload);
}

// The whole block counts, since the rows of a copy may lie anywhere in it.
void note_if_late_write(const Transfer& copy, bool is_blocking) {
  if (is_blocking || !copy.target.is_on_host()) return;
  if (copy.target.block) {
    record::note_late_write(copy.target.block->allocation.address,
                            copy.target.block->allocation.bytes);
  } else {
    record::note_late_write(copy.target.address, copy.bytes);
  }
}

}  // namespace gpuopt::gpu

#pragma once

// A copy whose ends have been looked up, and what the timeline samples of it.

#include "interpose/api/gpu/samples.hpp"

namespace gpuopt::gpu {

struct Located {
  Address address = 0;
  Place place = Place::kUnknown;
  std::optional<optimize::Block> block;

  bool is_on_host() const { return place == Place::kPageable || place == Place::kPinned; }
  // Write-combined memory is very slow to read, and a read of registered I/O memory may act on it.
  bool may_be_read() const;
};

struct Transfer {
  Located target;
  Located source;
  std::uint64_t bytes = 0;

  protocol::Direction direction() const {
    using protocol::Direction;
    if (target.place == Place::kUnknown || source.place == Place::kUnknown) {
      return Direction::kUnknown;
    }
    if (source.is_on_host()) {
      return target.is_on_host() ? Direction::kHostToHost : Direction::kHostToDevice;
    }
    return target.is_on_host() ? Direction::kDeviceToHost : Direction::kDeviceToDevice;
  }
  bool is_between_devices() const {
    return target.place == Place::kDevice && source.place == Place::kDevice && target.block &&
           source.block && target.block->allocation.device != source.block->allocation.device;
  }
  bool has_pageable_end() const {
    return target.place == Place::kPageable || source.place == Place::kPageable;
  }
};

// Call before the copy is forwarded.
void consider_timing(Sample& sample, const Transfer& copy, bool is_blocking);

// These two are for a copy that has succeeded, just before it is recorded. The first needs its
// bytes to be contiguous.
void sample_contents(Scope& scope, const Transfer& copy, bool is_blocking);
void note_if_late_write(const Transfer& copy, bool is_blocking);

}  // namespace gpuopt::gpu

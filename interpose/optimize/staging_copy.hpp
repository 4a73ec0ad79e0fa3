#pragma once

#include <cstddef>
#include <cstdint>

#include "interpose/record/clock.hpp"

namespace gpuopt::optimize {

// Streaming stores do not read a line before they write it, and leave it in no cache.
enum class Stores : std::uint8_t { kCached, kStreaming };

void copy_with(Stores stores, void* target, const void* source, std::size_t bytes);

// Which stores fill the ring faster depends on the processor, and on what else uses its cache. Both
// are timed on the program's own copies, and the slower is tried again now and then.
class StoreChoice {
 public:
  // copy is copy_with, or its like.
  template <typename Copy>
  void stage(Copy copy, void* slot, const void* source, std::size_t bytes) {
    const std::uint64_t start_ns = record::now_ns();
    copy(next(), slot, source, bytes);
    note(bytes, record::now_ns() - start_ns);
  }

  Stores next() const;
  void note(std::uint64_t bytes, std::uint64_t time_ns);

 private:
  // A trial goes round the ring twice. The first lap is not timed: it pays for what the other kind
  // left in the cache.
  static constexpr std::uint64_t kLapBytes = 16 << 20;
  static constexpr std::uint64_t kLapsInCycle = 256;

  std::uint64_t lap_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint64_t time_ns_ = 0;
  double usual_rate_ = 0;
  Stores usual_ = Stores::kCached;
};

}  // namespace gpuopt::optimize

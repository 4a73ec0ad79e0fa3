#include "interpose/optimize/staging_copy.hpp"

#include <cstring>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

namespace gpuopt::optimize {
namespace {

constexpr std::size_t kLineBytes = 64;

#if defined(__x86_64__)
// Gives how many bytes it has copied.
std::size_t stream_lines(void* target, const void* source, std::size_t bytes) {
  auto* to = static_cast<__m128i*>(target);
  const auto* from = static_cast<const __m128i*>(source);
  for (std::size_t line = 0; line < bytes / kLineBytes; ++line) {
#pragma GCC unroll 4
    for (int part = 0; part < 4; ++part) _mm_stream_si128(to++, _mm_loadu_si128(from++));
  }
  _mm_sfence();
  return bytes / kLineBytes * kLineBytes;
}
#else
std::size_t stream_lines(void*, const void*, std::size_t) {
  return 0;
}
#endif

}  // namespace

void copy_with(Stores stores, void* target, const void* source, std::size_t bytes) {
  const bool streams =
      stores == Stores::kStreaming && reinterpret_cast<std::uintptr_t>(target) % kLineBytes == 0;
  const std::size_t done = streams ? stream_lines(target, source, bytes) : 0;
  std::memcpy(static_cast<char*>(target) + done, static_cast<const char*>(source) + done,
              bytes - done);
}

Stores StoreChoice::next() const {
  const bool is_trial = lap_ == 2 || lap_ == 3;
  return is_trial == (usual_ == Stores::kCached) ? Stores::kStreaming : Stores::kCached;
}

void StoreChoice::note(std::uint64_t bytes, std::uint64_t time_ns) {
  bytes_ += bytes;
  time_ns_ += time_ns;
  if (bytes_ < kLapBytes) return;
  const double rate = static_cast<double>(bytes_) / static_cast<double>(time_ns_ + 1);
  if (lap_ == 1) usual_rate_ = rate;
  if (lap_ == 3 && rate > usual_rate_) usual_ = next();
  lap_ = (lap_ + 1) % kLapsInCycle;
  bytes_ = time_ns_ = 0;
}

}  // namespace gpuopt::optimize

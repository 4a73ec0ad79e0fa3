// A large copy goes through the pinned ring in chunks, on the program's own stream, with several
// threads on the host side. It is timed against the driver's way, and gives way when it is slower.

#include "interpose/optimize/context.hpp"
#include "interpose/optimize/overlap.hpp"
#include "interpose/optimize/parallel_copy.hpp"

namespace gpuopt::optimize {
namespace {

constexpr std::size_t kSlots = PinnedRing::kPipelineSlots;

void* host_chunk(const HostCopy& copy, const Chunks& chunks, std::size_t chunk) {
  return reinterpret_cast<void*>(copy.host + chunks.offset(chunk));
}

}  // namespace

std::optional<protocol::Counter> Overlap::pipeline(record::Call& call, const HostCopy& copy,
                                                   Race& race) {
  // Pinning may order streams, so the ring grows only while nothing else runs.
  if ((ring_.size() < kSlots && !context_.is_idle()) || !reserve_ring(kSlots)) {
    race.pipeline.lost();
    return Counter::kOverlapNoBuffer;
  }
  const std::uint64_t start_ns = record::now_ns();
  if (!context_.check(copy.is_upload ? pipeline_upload(copy) : pipeline_download(copy))) {
    return Counter::kOverlapStopped;
  }
  const double rate =
      static_cast<double>(copy.bytes) / static_cast<double>(record::now_ns() - start_ns + 1);
  // The driver's way is timed again now and then: its first run may have paid for page faults.
  constexpr std::uint32_t kWinsBetweenTimings = 16;
  if (rate > race.original_rate) {
    if (race.wins++ % kWinsBetweenTimings == 0) race.original_rate = 0;
    if (race.wins > 1) race.pipeline.won();
  } else {
    race.pipeline.lost();
  }
  call.add_flags(protocol::call_flags::kStaged);
  call.count(Counter::kStagedCopies);
  call.count(Counter::kStagedBytes, copy.bytes);
  return std::nullopt;
}

bool Overlap::pipeline_upload(const HostCopy& copy) {
  Device& device = context_.device;
  const Stream stream = copy.stream.handle;
  const Chunks chunks(copy.bytes);
  for (std::size_t chunk = 0; chunk < chunks.count(); ++chunk) {
    const PinnedRing::Slot& slot = ring_[chunk % kSlots];
    if (chunk >= kSlots && !device.wait_for_event(slot.transferred)) return false;
    pipeline_stores_.stage(parallel_copy, slot.data(), host_chunk(copy, chunks, chunk),
                           chunks.bytes(chunk));
    if (!device.upload(copy.device + chunks.offset(chunk), slot.address, chunks.bytes(chunk),
                       stream) ||
        !device.record(slot.transferred, stream)) {
      return false;
    }
  }
  return device.wait_for_event(ring_[(chunks.count() - 1) % kSlots].transferred);
}

bool Overlap::pipeline_download(const HostCopy& copy) {
  Device& device = context_.device;
  const Stream stream = copy.stream.handle;
  const Chunks chunks(copy.bytes);
  std::size_t requested = 0;
  for (std::size_t chunk = 0; chunk < chunks.count(); ++chunk) {
    for (; requested < std::min(chunk + kSlots, chunks.count()); ++requested) {
      const PinnedRing::Slot& slot = ring_[requested % kSlots];
      if (!device.download(slot.address, copy.device + chunks.offset(requested),
                           chunks.bytes(requested), stream) ||
          !device.record(slot.transferred, stream)) {
        return false;
      }
    }
    const PinnedRing::Slot& slot = ring_[chunk % kSlots];
    if (!device.wait_for_event(slot.transferred)) return false;
    parallel_copy(Stores::kCached, host_chunk(copy, chunks, chunk), slot.data(),
                  chunks.bytes(chunk));
  }
  return true;
}

}  // namespace gpuopt::optimize

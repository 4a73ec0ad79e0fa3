// A blocking upload waits for the stream's earlier work and only then starts to move. The shadow
// upload spends that wait on sending the bytes to a spare device buffer, on a stream of its own. A
// device-to-device copy in the program's stream then puts them in place.

#include <cstring>

#include "interpose/loader/settings.hpp"
#include "interpose/optimize/context.hpp"
#include "interpose/optimize/debt.hpp"
#include "interpose/optimize/overlap.hpp"

namespace gpuopt::optimize {

std::optional<protocol::Counter> Overlap::shadow_upload(record::Call& call, const HostCopy& copy) {
  Device& device = context_.device;
  if (shadow_backoff_.sits_out()) return Counter::kOverlapNoGain;
  const std::uint64_t activity = Gate::total_activity();
  const WorkTracker::Outlook outlook = context_.work.assess(device, copy.stream, &call.thread());
  if (outlook.obstacle) return outlook.obstacle;

  // Comparing needs every staged byte to be still in the ring.
  const bool must_compare =
      outlook.must_compare || loader::settings().overlap == protocol::OverlapMode::kVerify;
  const std::size_t chunks = Chunks(copy.bytes).count();
  if (must_compare && chunks > PinnedRing::kMaxSlots) return Counter::kOverlapHazard;
  const bool keeps_all =
      must_compare || (others_have_been_active_ && chunks <= PinnedRing::kMaxSlots);
  const std::size_t slots = keeps_all ? chunks : std::min(chunks, PinnedRing::kPipelineSlots);
  const std::optional<Address> shadow =
      reserve_ring(slots) ? shadow_.reserve(device, context_.slot(), copy.bytes) : std::nullopt;
  if (!shadow || !side_stream_.get(device, &Device::create_stream)) {
    shadow_backoff_.lost();
    return Counter::kOverlapNoBuffer;
  }

  // An eighth of the copy hidden repays the copy into place; a comparison takes nearly all of it.
  bool has_gained = false;
  const Stream stream = copy.stream.handle;
  if (!context_.check(send_to_shadow(copy, *shadow, slots,
                                     must_compare ? chunks - 1 : (chunks - 1) / 8, has_gained) &&
                      device.order_after(stream, ring_[(chunks - 1) % slots].transferred) &&
                      device.copy(copy.device, *shadow, copy.bytes, stream))) {
    return Counter::kOverlapStopped;
  }
  if (!must_compare && skip_wait(call, copy)) {
    has_gained ? shadow_backoff_.won() : shadow_backoff_.lost();
    count_as_sent_ahead(call, copy);
    return std::nullopt;
  }
  Gate::stop_adding(call.thread());
  if (!context_.check(device.wait_for_stream(stream))) return Counter::kOverlapStopped;
  context_.work.finished(copy.stream, outlook.mark);

  // Another thread's call may have been what released the earlier work, after it filled the source.
  const bool others_were_active = Gate::total_activity() != activity;
  others_have_been_active_ |= others_were_active;
  if (must_compare || others_were_active) {
    if (slots == chunks) call.count(Counter::kShadowCompared);
    if (slots < chunks || !source_is_unchanged(copy)) {
      call.count(Counter::kShadowRedone);
      shadow_backoff_.lost();
      return Counter::kOverlapHazard;
    }
  }
  has_gained ? shadow_backoff_.won() : shadow_backoff_.lost();
  count_as_sent_ahead(call, copy);
  return std::nullopt;
}

bool Overlap::skip_wait(record::Call& call, const HostCopy& copy) {
  Debt* debt = Debt::get();
  if (debt == nullptr || !debt->may_skip(call, context_, false)) return false;
  const std::optional<Event> turn = turn_event_.get(context_.device, &Device::create_event);
  upload_is_in_flight_ = turn && context_.device.record(*turn, copy.stream.handle);
  return upload_is_in_flight_ && debt->incur(call, context_, copy.stream);
}

bool Overlap::send_to_shadow(const HostCopy& copy, Address shadow, std::size_t slots,
                             std::size_t chunk_to_look_after, bool& was_still_busy) {
  Device& device = context_.device;
  const Stream side = side_stream_.get(device, &Device::create_stream).value_or(0);
  const Chunks chunks(copy.bytes);
  for (std::size_t chunk = 0; chunk < chunks.count(); ++chunk) {
    const PinnedRing::Slot& slot = ring_[chunk % slots];
    if (chunk >= slots && !device.wait_for_event(slot.transferred)) return false;
    shadow_stores_.stage(copy_with, slot.data(),
                         reinterpret_cast<const void*>(copy.host + chunks.offset(chunk)),
                         chunks.bytes(chunk));
    if (!device.upload(shadow + chunks.offset(chunk), slot.address, chunks.bytes(chunk), side) ||
        !device.record(slot.transferred, side)) {
      return false;
    }
    if (chunk == chunk_to_look_after) {
      was_still_busy = device.stream_progress(copy.stream.handle) == Progress::kBusy;
    }
  }
  return true;
}

bool Overlap::source_is_unchanged(const HostCopy& copy) const {
  const Chunks chunks(copy.bytes);
  for (std::size_t chunk = 0; chunk < chunks.count(); ++chunk) {
    const auto* source = reinterpret_cast<const void*>(copy.host + chunks.offset(chunk));
    if (std::memcmp(ring_[chunk].data(), source, chunks.bytes(chunk)) != 0) return false;
  }
  return true;
}

}  // namespace gpuopt::optimize

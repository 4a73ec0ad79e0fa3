#pragma once

// Speeds up large copies between host and device memory, in one context. It has finished with
// pageable memory when the call returns. Outside fast mode, the host also waits for all that it
// waited for before.

#include <atomic>
#include <cstdint>
#include <optional>

#include "interpose/optimize/backoff.hpp"
#include "interpose/optimize/gate.hpp"
#include "interpose/optimize/pinned_uploads.hpp"
#include "interpose/optimize/staging_buffers.hpp"
#include "interpose/optimize/staging_copy.hpp"
#include "interpose/optimize/upkeep.hpp"
#include "interpose/optimize/work_tracker.hpp"
#include "interpose/record/call.hpp"

namespace gpuopt::optimize {

class Context;

// The device side lies wholly in one live, plain block of the context.
struct HostCopy {
  Address host = 0;
  Address device = 0;
  std::uint64_t bytes = 0;
  bool is_upload = false;
  bool is_blocking = false;
  StreamId stream;
  bool is_pinned = false;  // only for an asynchronous upload in fast mode
};

// The program's own call, for when that is the faster way or must report an error.
class OriginalCopy {
 public:
  // True when it succeeded.
  virtual bool make() = 0;

 protected:
  ~OriginalCopy() = default;
};

class Overlap {
 public:
  // Below this, the few calls that overlap adds cost more than it saves.
  static constexpr std::uint64_t kLeastBytes = 1 << 20;

  explicit Overlap(Context& context) : context_(context) {}

  // Makes the copy, or calls original once. holder is told when buffers are taken on.
  void copy(record::Call& call, Gate& gate, MemoryHolder& holder, const HostCopy& copy,
            OriginalCopy& original);

  bool holds_buffers_unused_since(std::uint64_t time_ns) const;
  // May wait for the device. False when there was nothing to release, or a copy is using it.
  bool release_buffers();

  void forget_buffers();
  void stream_destroyed() { pinned_.stream_destroyed(); }

 private:
  using Counter = protocol::Counter;

  struct Race {
    double original_rate = 0;  // bytes a nanosecond from an idle stream; 0 when it is to be timed
    std::uint32_t wins = 0;
    Backoff pipeline;
  };

  std::optional<Counter> reason_to_stand_aside(const HostCopy& copy) const;
  void copy_exclusively(record::Call& call, const HostCopy& copy, OriginalCopy& original);
  bool wait_for_turn(const HostCopy& copy);
  bool reserve_ring(std::size_t slots);
  bool finish_last_upload();
  bool skip_wait(record::Call& call, const HostCopy& copy);
  static void count_as_sent_ahead(record::Call& call, const HostCopy& copy);

  // Each returns why it did not make the copy.
  std::optional<Counter> shadow_upload(record::Call& call, const HostCopy& copy);
  std::optional<Counter> pipeline(record::Call& call, const HostCopy& copy, Race& race);

  bool send_to_shadow(const HostCopy& copy, Address shadow, std::size_t slots,
                      std::size_t chunk_to_look_after, bool& was_still_busy);
  bool source_is_unchanged(const HostCopy& copy) const;
  bool pipeline_upload(const HostCopy& copy);
  bool pipeline_download(const HostCopy& copy);

  Context& context_;
  std::atomic<bool> in_use_ = false;                // guards all below; nobody waits for it
  std::atomic<std::uint64_t> buffers_used_ns_ = 0;  // 0 while there are none
  PinnedRing ring_;
  StoreChoice shadow_stores_;
  StoreChoice pipeline_stores_;
  ShadowBuffer shadow_;
  LazyHandle side_stream_;
  LazyHandle turn_event_;
  bool upload_is_in_flight_ = false;  // its wait was skipped; turn_event_ marks its end
  PinnedUploads pinned_;
  Backoff shadow_backoff_;
  bool others_have_been_active_ = false;
  Backoff rebuild_backoff_;
  std::uint64_t copies_since_release_ = 0;
  Race races_[2];  // download, upload
};

}  // namespace gpuopt::optimize

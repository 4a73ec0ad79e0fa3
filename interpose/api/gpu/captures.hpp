#pragma once

#include <mutex>
#include <vector>

#include "interpose/optimize/context.hpp"
#include "interpose/optimize/gate.hpp"

namespace gpuopt::gpu {

// Which streams are being captured into a graph. Their operations do not run, so they are not
// counted as launches or copies. Kept here because we ask the driver nothing during a capture.
class Captures {
 public:
  using StreamId = optimize::StreamId;

  explicit Captures(optimize::Gate& gate) : gate_(gate) {}

  bool includes(const StreamId& stream) { return gate_.is_capturing() && is_member(stream); }

  // The gate must already count this capture.
  void began(const StreamId& origin, const optimize::Context* context);
  void ended(const StreamId& origin);
  void context_ended(const optimize::Context* context);

  // A stream joins a capture by waiting for an event that was recorded in it.
  void event_recorded(optimize::Event event, const StreamId& stream);
  void event_awaited(optimize::Event event, const StreamId& stream);

 private:
  struct Capture {
    const optimize::Context* context;
    std::vector<StreamId> streams;  // the origin first
    std::vector<optimize::Event> events;

    bool has(const StreamId& stream) const;
  };

  [[gnu::noinline]] bool is_member(const StreamId& stream);
  template <typename Predicate>
  void end_if(Predicate predicate);

  optimize::Gate& gate_;
  std::mutex mutex_;
  std::vector<Capture> open_;
};

}  // namespace gpuopt::gpu

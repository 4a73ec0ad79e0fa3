#pragma once

// The waits that fast mode has skipped, as one debt for the whole process. Until the host pays it,
// each stream waits for it on the device before its next operation. Every call pays first, unless
// its handler knows that the call cannot tell.

#include <atomic>
#include <optional>
#include <vector>

#include "interpose/loader/settings.hpp"
#include "interpose/optimize/backoff.hpp"
#include "interpose/optimize/work_tracker.hpp"
#include "interpose/record/call.hpp"

namespace gpuopt::optimize {

class Context;

inline bool is_fast_mode() {
  const protocol::Options& options = loader::settings();
  return options.mode == protocol::Mode::kFast && options.overlap == protocol::OverlapMode::kOn;
}

class Debt {
 public:
  // Null outside fast mode.
  static Debt* get() { return is_fast_mode() ? &loader::per_process<Debt>() : nullptr; }

  // True when there was a debt.
  [[gnu::noinline]] bool pay();
  bool is_owed_in(const Context& context) const {
    return owed_.load() != 0 && context_.load() == &context;
  }

  // Before the calling thread queues work in stream. Pays if the device cannot do the waiting.
  [[gnu::noinline]] void order(Context* context, const StreamId& stream);

  // No wait is skipped from now on.
  void forbid(protocol::Counter reason);

  // Whether the host could not tell if it did not wait for the context's work. Counts the reason.
  bool may_skip(record::Call& call, Context& context, bool needs_busy_device);

  // The skipped wait is for all that is now in stream, which must itself wait for any earlier debt.
  bool incur(record::Call& call, Context& context, const StreamId& stream);

 private:
  std::optional<protocol::Counter> obstacle(record::Call& call, Context& context,
                                            bool needs_busy_device);
  bool is_only_submitter();

  std::atomic<std::uint64_t> owed_ = 0;  // the debt's serial number; 0 when there is none
  std::atomic<Context*> context_ = nullptr;
  std::atomic<int> submitters_ = 0;
  std::atomic<bool> is_forbidden_ = false;
  std::atomic<protocol::Counter> forbidden_by_{};

  // Only the first thread to submit work touches these.
  std::uint64_t serial_ = 0;
  std::uint64_t incurred_ns_ = 0;
  std::uint64_t loads_checked_ = 0;
  std::vector<StreamId> ordered_;
  bool host_moved_on_ = false;
  Backoff backoff_;
};

}  // namespace gpuopt::optimize

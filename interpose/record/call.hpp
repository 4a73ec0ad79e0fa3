#pragma once

#include <array>
#include <cstdint>

#include "interpose/protocol/records.hpp"
#include "interpose/record/clock.hpp"
#include "interpose/record/kernel_name.hpp"
#include "interpose/record/thread.hpp"

namespace gpuopt::record {

// What an API keeps about a live block, in order to record its end.
struct Allocation {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  std::uint64_t allocated_ns = 0;
  std::uint64_t site = 0;
  protocol::MemoryKind kind = protocol::MemoryKind::kDevice;
  std::uint8_t device = protocol::kUnknownDevice;
};

struct LaunchShape {
  std::array<std::uint32_t, 3> grid{};
  std::array<std::uint32_t, 3> block{};
  std::uint32_t shared_bytes = 0;
};

enum class Layer : std::uint8_t {
  kActing,  // the layer at which effects are recorded and optimised
  kNaming,  // a layer above it, which lends its name to the calls that it makes
};

// One call of the program's, from the hook's entry to its return. The handler says what the call
// did, after it has succeeded; each such statement may unwind, so no lock may be held then.
class Call {
 public:
  // From this size on, a copy takes so long that an unwind is lost in it.
  static constexpr std::uint64_t kAlwaysUnwoundBytes = 1 << 20;

  Call(Thread& thread, std::uint16_t id, Layer layer, const void* target);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  // The call that thread is in, seen from a hook's frame. An exception or a longjmp that leaves a
  // hook skips the destructor; such a call lies below the frame, or has been overwritten since.
  static const Call* enclosing(Thread& thread, const void* frame) {
    const Call* call = thread.call;
    if (call != nullptr && (call < frame || &call->thread_ != &thread)) [[unlikely]]
      forget_abandoned(thread);
    return thread.call;
  }

  // Makes the real call. errno is the program's before it, and the real call's after the hook.
  template <typename Function, typename... Arguments>
  auto forward(Function real, Arguments... arguments) {
    if (is_metered_) [[unlikely]]
      forwarded_ns_ = now_ns();
    *thread_.errno_place = errno_;
    const OnReturn on_return{*this};
    return real(arguments...);
  }

  void failed(std::int32_t status);
  void add_flags(std::uint16_t flags) { record_.flags |= flags; }
  bool has_flags(std::uint16_t flags) const { return (record_.flags & flags) == flags; }
  void count(protocol::Counter counter, std::uint64_t amount = 1) {
    thread_.lane.count(counter, amount);
  }

  // Ends the call's time now, so that what we do before stating its effect is not charged to it.
  // Returns the time.
  std::uint64_t stop_clock();
  // Unwinds, unless that has been done. 0 when the site could not be recorded.
  std::uint64_t site();

  Allocation allocated(std::uint64_t address, std::uint64_t bytes, protocol::MemoryKind kind,
                       std::uint8_t device);
  void freed(const Allocation& allocation);
  void copied(const protocol::TransferPayload& copy, std::uint8_t device, std::uint64_t stream);
  void filled(std::uint64_t address, std::uint64_t bytes, std::uint8_t device,
              std::uint64_t stream);
  // kernel is null for a graph, or when the name is unknown.
  // A caller that keeps is_defined for each kernel and thread saves a look-up.
  void launched(const KernelName* kernel, const LaunchShape& shape, std::uint8_t device,
                std::uint64_t stream, bool* is_defined = nullptr);
  void waited(std::uint8_t device, std::uint64_t stream);

  // The block is gone, though the program did not free it: its context was destroyed, for example.
  void lost(const Allocation& allocation);

  Thread& thread() const { return thread_; }
  std::uint16_t id() const { return id_; }
  Layer layer() const { return layer_; }
  const void* target() const { return target_; }
  std::uint64_t start_ns() const { return start_ns_; }
  const protocol::CallRecord& record() const { return record_; }
  // A forked child returns through the hook from which a callback forked; the lane is not its own.
  bool is_in_this_process() const { return &thread_.session == Session::existing(); }

 private:
  struct OnReturn {
    Call& call;
    ~OnReturn() {
      call.errno_ = *call.thread_.errno_place;
      if (call.is_metered_) [[unlikely]]
        call.note_return();
    }
  };

  [[gnu::noinline]] static void forget_abandoned(Thread& thread);
  [[gnu::noinline]] void note_return();
  [[gnu::noinline]] void emit_hook_time();
  [[gnu::noinline]] void emit_failure();
  void begin_effect(protocol::Effect effect, std::uint8_t device, std::uint64_t stream);
  void capture_site(bool always, std::uint64_t kind = 0);
  void emit() { thread_.lane.append(protocol::RecordType::kCall, record_); }

  Thread& thread_;
  Call* outer_;
  const void* target_;
  int errno_ = *thread_.errno_place;
  std::uint64_t start_ns_ = now_ns();
  std::uint64_t forwarded_ns_ = 0;
  std::uint64_t returned_ns_ = 0;
  std::uint16_t id_;
  Layer layer_;
  bool named_by_outer_;
  bool is_metered_;  // a sample of our own time
  bool clock_is_stopped_ = false;
  protocol::CallRecord record_{};
};

// While one of these lives, calls that reach our hooks on this thread are forwarded unseen.
class OwnCalls {
 public:
  explicit OwnCalls(Thread& thread) : thread_(thread), before_(thread.in_own_call) {
    thread.in_own_call = true;
  }
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;
  ~OwnCalls() { thread_.in_own_call = before_; }

 private:
  Thread& thread_;
  bool before_;
};

}  // namespace gpuopt::record

#pragma once

#include <optional>
#include <type_traits>

#include "interpose/api/gpu/state.hpp"
#include "interpose/api/hook.hpp"
#include "interpose/optimize/debt.hpp"

namespace gpuopt::gpu {

// The program's call with its arguments, so that the handlers need not be templates.
class Original {
 public:
  template <typename Closure>
  explicit Original(const Closure* closure)
      : closure_(closure),
        invoke_([](const void* held) { return (*static_cast<const Closure*>(held))(); }) {}

  Status operator()() const { return invoke_(closure_); }

 private:
  const void* closure_;
  Status (*invoke_)(const void*);
};

// A stream as the program named it, with its context.
struct StreamTarget {
  optimize::StreamId id;
  Context* context = nullptr;
  bool is_captured = false;

  std::uint8_t device() const {
    return context != nullptr ? context->device_index : protocol::kUnknownDevice;
  }
  bool is_watched() const { return context != nullptr && context->work.is_watching(); }
  void submitted(optimize::Work work) const {
    if (is_watched() && !is_captured) context->work.submitted(id, work);
  }
};

// What a successful call has shown to have ended: all work, one stream's, or nothing for certain.
struct Ended {
  bool is_everything = false;
  std::optional<optimize::StreamId> stream = std::nullopt;
};

class Sample;

// What a handler works with during one driver call of the program's.
class Scope {
 public:
  [[gnu::always_inline]] Scope(record::Call& own_call, State& own_state, Original original,
                               bool is_per_thread)
      : call(own_call),
        state(own_state),
        in_hook_(state.gate, own_call.thread()),
        original_(original),
        is_per_thread_(is_per_thread) {}

  // Makes the program's call, after any wait that fast mode skipped. Success shows that the driver
  // is initialised.
  Status forward();
  // The same for a call that only waits or asks, and so can release no work on the device.
  Status forward_passively();
  // Says beforehand what the success of that call will show, so that samples are then collected.
  void waits_for(const Ended& work) { awaited_ = work; }
  // The same for a call that needs no initialised driver.
  Status forward_early() { return original_(); }
  // The same for a call that takes memory and has no partial effect: if it runs out, what we hold
  // is given back and it is made again.
  Status forward_reserving();

  // Spare this call the skipped wait: it cannot tell, or it only queues device work in that stream.
  void cannot_tell_of_debt() { pays_debt_ = false; }
  void queues_device_work_in(const StreamTarget& target);
  void forbid_skipping_waits() const {
    if (debt != nullptr) debt->forbid(protocol::Counter::kWaitExported);
  }

  Context* context();
  std::uint8_t device() { return StreamTarget{.id = {}, .context = context()}.device(); }
  optimize::StreamId stream_id(Address handle) const;
  StreamTarget stream(Address handle);
  // For a call that blocks as if it named no stream, and yet names one.
  void use_as_default(Address stream) { default_stream_ = stream; }

  // For a call that succeeded: true, and counted as such, when it only added to a graph.
  bool was_captured(const StreamTarget& target);

  record::Call& call;
  State& state;
  optimize::Debt* const debt = optimize::Debt::get();
  bool may_be_sampled = true;
  Sample* sample = nullptr;  // times the next forward

 private:
  optimize::Gate::Hook in_hook_;
  Original original_;
  bool is_per_thread_;
  bool pays_debt_ = true;
  Address default_stream_ = 0;
  Context* context_ = nullptr;
  std::optional<Ended> awaited_;
};

// A handler is a type with: static Status run(Scope&, the call's arguments...)
template <typename Handler, typename Result, typename... Arguments>
[[gnu::always_inline]] inline Result run_handler(record::Call& call, State& state,
                                                 bool is_per_thread, Result (*real)(Arguments...),
                                                 Arguments... arguments) {
  const auto original = [&] { return static_cast<Status>(call.forward(real, arguments...)); };
  Scope scope(call, state, Original(&original), is_per_thread);
  const Status status = Handler::run(scope, arguments...);
  if (status != kSuccess && status != kNotReady) call.failed(status);
  return static_cast<Result>(status);
}

// Makes a function a handler. It gets the arguments at the given positions; when none are given, it
// gets all of them or none, as it declares.
template <auto kFunction, std::size_t... kPositions>
struct With {
  template <typename... Arguments>
  static Status run(Scope& scope, Arguments... arguments) {
    if constexpr (sizeof...(kPositions) != 0) {
      return kFunction(scope, api::argument_at<kPositions>(arguments...)...);
    } else if constexpr (std::is_invocable_v<decltype(kFunction), Scope&>) {
      return kFunction(scope);
    } else {
      return kFunction(scope, arguments...);
    }
  }
};

}  // namespace gpuopt::gpu

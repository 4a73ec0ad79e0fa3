#include "interpose/optimize/debt.hpp"

#include <algorithm>

#include "interpose/loader/modules.hpp"
#include "interpose/optimize/context.hpp"
#include "interpose/optimize/device_output.hpp"
#include "interpose/optimize/host_addresses.hpp"
#include "interpose/optimize/unseen_calls.hpp"
#include "interpose/record/log.hpp"

namespace gpuopt::optimize {
namespace {

using protocol::Counter;

// About what the calls that skip a wait cost.
constexpr std::uint64_t kLeastGainNs = 20'000;

// These hold a Debt's address, so that a forked child's thread starts afresh.
thread_local const Debt* has_submitted_to = nullptr;
thread_local const Debt* was_first_to = nullptr;

}  // namespace

// With two threads we could not tell which calls come after a skipped wait, and making the wrong
// one wait could deadlock.
bool Debt::is_only_submitter() {
  if (has_submitted_to != this) {
    has_submitted_to = this;
    if (submitters_.fetch_add(1) == 0) was_first_to = this;
  }
  return submitters_.load() == 1;
}

bool Debt::pay() {
  std::uint64_t owed = owed_.load();
  if (owed == 0) return false;
  if (was_first_to == this) {
    const bool has_gained = host_moved_on_ || record::now_ns() - incurred_ns_ >= kLeastGainNs;
    has_gained ? backoff_.won() : backoff_.lost();
  }
  Context& context = *context_.load();
  const std::optional<Event> event = context.debt_event.get(context.device, &Device::create_event);
  if (context.is_alive() && !context.check(event && context.device.wait_for_event(*event))) {
    record::log(protocol::LogLevel::kWarning,
                {"the device reported a fault in work that fast mode did not wait for; an earlier "
                 "call would have returned that error in safe mode"});
  }
  owed_.compare_exchange_strong(owed, 0);
  return true;
}

void Debt::order(Context* context, const StreamId& stream) {
  const bool is_debtor = is_only_submitter();
  if (owed_.load() == 0) return;
  if (!is_debtor || context != context_.load()) {
    pay();
    return;
  }
  host_moved_on_ = true;
  if (std::ranges::any_of(ordered_, [&](const StreamId& known) { return known.is(stream); }))
    return;
  const std::optional<Event> event =
      context->debt_event.get(context->device, &Device::create_event);
  if (event && context->device.order_after(stream.handle, *event)) {
    ordered_.push_back(stream);
  } else {
    pay();
  }
}

void Debt::forbid(Counter reason) {
  if (is_forbidden_.load(std::memory_order_relaxed)) return;
  forbidden_by_.store(reason);
  is_forbidden_.store(true);
}

std::optional<Counter> Debt::obstacle(record::Call& call, Context& context,
                                      bool needs_busy_device) {
  if (!is_only_submitter()) return Counter::kWaitThreads;
  if (const std::uint64_t loads = loader::load_counts().loads; loads != loads_checked_) {
    loads_checked_ = loads;
    if (const std::optional<Counter> reason = obstacle_among_modules()) forbid(*reason);
  }
  if (is_forbidden_.load()) return forbidden_by_.load();
  if (loader::per_process<HostAddresses>().have_escaped()) return Counter::kWaitHostAddress;
  if (device_code_prints.load()) return Counter::kWaitPrints;
  if (context.device.completes_every_copy()) return Counter::kWaitExported;
  if (backoff_.sits_out()) return Counter::kWaitNoGain;
  return context.work.assess_wait(context.device, &call.thread(), needs_busy_device);
}

bool Debt::may_skip(record::Call& call, Context& context, bool needs_busy_device) {
  if (owed_.load() != 0 && context_.load() != &context) pay();
  const std::optional<Counter> reason = obstacle(call, context, needs_busy_device);
  if (reason) call.count(*reason);
  return !reason;
}

bool Debt::incur(record::Call& call, Context& context, const StreamId& stream) {
  const std::optional<Event> event = context.debt_event.get(context.device, &Device::create_event);
  if (!event || !context.check(context.device.record(*event, stream.handle))) return false;
  if (owed_.load() != 0 && host_moved_on_) backoff_.won();
  ordered_.assign(1, stream);
  host_moved_on_ = false;
  incurred_ns_ = record::now_ns();
  context_.store(&context);
  owed_.store(++serial_);
  call.count(Counter::kWaitsSkipped);
  call.add_flags(protocol::call_flags::kWaitSkipped);
  return true;
}

}  // namespace gpuopt::optimize

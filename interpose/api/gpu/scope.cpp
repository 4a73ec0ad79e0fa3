#include "interpose/api/gpu/scope.hpp"

#include <utility>

#include "interpose/api/gpu/mirrors.hpp"
#include "interpose/api/gpu/samples.hpp"
#include "interpose/record/timeline.hpp"

namespace gpuopt::gpu {

namespace {

using Kind = optimize::StreamId::Kind;

struct RecentStreams : HandleMap<StreamInfo>::Recent {
  static constexpr record::Local kLocal = record::Local::kStreams;
};

}  // namespace

Status Scope::forward() {
  if (debt != nullptr && pays_debt_) debt->pay();
  optimize::Gate::note_activity(call.thread());
  const Status status =
      sample != nullptr ? std::exchange(sample, nullptr)->around(original_) : original_();
  if (status == kSuccess) state.note_success(call);
  return status;
}

Status Scope::forward_passively() {
  if (debt != nullptr && pays_debt_) debt->pay();
  in_hook_.step_out();
  const Status status = original_();
  in_hook_.step_in();
  if (status != kSuccess) return status;
  state.note_success(call);
  call.stop_clock();
  settle_mirrors(*this);
  if (!awaited_) return status;
  collect_samples(*this, *awaited_);
  if (awaited_->is_everything) record::mark(call, {record::MarkKind::kHostAwaitsDevice, device()});
  return status;
}

Status Scope::forward_reserving() {
  const std::uint64_t releases = state.pool.releases();
  const Status status = forward();
  if (status != kOutOfMemory) return status;
  // Allowed during a capture too: our frees use the relaxed mode, and the alternative is an error.
  const bool has_waited = debt != nullptr && debt->pay();
  state.pool.release_everything(call);
  if (state.pool.releases() == releases && !has_waited) return status;
  call.count(protocol::Counter::kPoolRetries);
  return forward();
}

void Scope::queues_device_work_in(const StreamTarget& target) {
  optimize::Gate::note_activity(call.thread());
  if (debt == nullptr) return;
  debt->order(target.context, target.id);
  pays_debt_ = false;
}

Context* Scope::context() {
  if (context_ == nullptr) context_ = state.current_context(call);
  return context_;
}

optimize::StreamId Scope::stream_id(Address handle) const {
  if (handle == 0) handle = default_stream_;
  if (handle == 0) handle = is_per_thread_ ? kPerThreadStream : kLegacyStream;
  if (handle == kLegacyStream) return {handle, nullptr, Kind::kLegacy};
  if (handle == kPerThreadStream) return {handle, &call.thread(), Kind::kBlocking};
  return {handle, nullptr, Kind::kNonBlocking};
}

StreamTarget Scope::stream(Address handle) {
  StreamTarget target{.id = stream_id(handle)};
  target.is_captured = state.captures.includes(target.id);
  if (target.is_captured) return target;
  target.context = context();
  if (target.id.kind != Kind::kNonBlocking) state.note_default_stream(target.id.handle);
  // A stream may be used while another context is current. It is looked up only when that matters.
  const Context* newest = state.pool.first_context();
  const bool has_many_contexts = newest != nullptr && newest->next != nullptr;
  if (target.id.kind == Kind::kNonBlocking && (has_many_contexts || target.is_watched())) {
    if (const std::optional<StreamInfo> known =
            state.streams.find(target.id.handle, call.thread().local<RecentStreams>())) {
      if (known->context != nullptr) target.context = known->context;
      if (!known->is_non_blocking) target.id.kind = Kind::kBlocking;
    }
  }
  return target;
}

bool Scope::was_captured(const StreamTarget& target) {
  if (target.is_captured) call.count(protocol::Counter::kCaptured);
  return target.is_captured;
}

}  // namespace gpuopt::gpu

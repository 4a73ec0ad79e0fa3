#include "interpose/api/gpu/contexts.hpp"

namespace gpuopt::gpu {
namespace {

Context* named_or_current(Scope& scope, Word context) {
  return context != 0 ? scope.state.find_context(context) : scope.context();
}

}  // namespace

Status count_only(Scope& scope) {
  return scope.forward();
}

Status count_early(Scope& scope) {
  return scope.forward_early();
}

Status switch_context(Scope& scope) {
  scope.cannot_tell_of_debt();
  return scope.forward_passively();
}

Status import_memory(Scope& scope) {
  scope.forbid_skipping_waits();
  return scope.forward_reserving();
}

Status reserve_memory(Scope& scope) {
  return scope.forward_reserving();
}

Status create_context(Scope& scope, Out context) {
  const Status status = scope.forward_reserving();
  if (status == kSuccess) scope.state.note_created(*context);
  return status;
}

Status destroy_context(Scope& scope, Word context) {
  const Status status = scope.forward();
  if (status == kSuccess) scope.state.end_context(scope.call, context);
  return status;
}

Status reset_primary_context(Scope& scope, int device) {
  const Status status = scope.forward();
  if (status == kSuccess) scope.state.end_primary_context(scope.call, device);
  return status;
}

Status wait_for_context(Scope& scope, Word context) {
  Context* known = named_or_current(scope, context);
  const optimize::WorkTracker::Mark mark = known != nullptr ? known->work.mark() : 0;
  const Status status = scope.forward_passively();
  if (status != kSuccess) return status;
  scope.call.waited(known != nullptr ? known->device_index : protocol::kUnknownDevice, 0);
  if (known != nullptr) known->work.all_finished(mark);
  return status;
}

// Every stream now waits for work that we cannot see, so what was known of them is void.
Status order_context_after_event(Scope& scope, Word context) {
  const Status status = scope.forward();
  Context* known = status == kSuccess ? named_or_current(scope, context) : nullptr;
  if (known != nullptr) known->work.stop_watching();
  return status;
}

Status enable_peer_access(Scope& scope) {
  scope.state.pool.note_peer_use();
  scope.context();  // so that the pool knows whose work may reach across
  return scope.forward_reserving();
}

Status stop_after(Scope& scope, std::string_view reason) {
  const Status status = scope.forward_reserving();
  if (status == kSuccess) optimize::stop_optimising(reason);
  return status;
}

}  // namespace gpuopt::gpu

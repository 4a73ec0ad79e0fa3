#pragma once

// Handlers for contexts, and those that only count a call.

#include "interpose/api/gpu/scope.hpp"

namespace gpuopt::gpu {

Status count_only(Scope& scope);
Status count_early(Scope& scope);
Status switch_context(Scope& scope);
Status import_memory(Scope& scope);
Status reserve_memory(Scope& scope);

Status create_context(Scope& scope, Out context);
Status destroy_context(Scope& scope, Word context);
Status reset_primary_context(Scope& scope, int device);

Status wait_for_context(Scope& scope, Word context);
Status order_context_after_event(Scope& scope, Word context);
Status enable_peer_access(Scope& scope);
// For a call after which the pool and overlap could be wrong.
Status stop_after(Scope& scope, std::string_view reason);

}  // namespace gpuopt::gpu

#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "interpose/api/gpu/scope.hpp"
#include "interpose/record/downloads.hpp"

namespace gpuopt::gpu {

// Hashes downloads that had not arrived when their call returned; see record/downloads.hpp.
// Nothing here waits. Pinned buffers are reused and never freed, since a free would.
class Mirrors {
 public:
  // Call right after the program's copy, under a Gate::Addition. Without room, it does nothing.
  void add(record::Call& call, const StreamTarget& stream, Address source,
           const record::Extent& extent, const record::Layout& layout);

  // Hashes those that have arrived. Only the current context's are looked at: another could be
  // destroyed meanwhile, and its pinned memory with it.
  [[gnu::noinline]] void settle(Scope& scope);

 private:
  struct Mirror {
    Address buffer = 0;
    std::uint64_t capacity = 0;
    optimize::Event event = 0;
    optimize::StreamId stream{};
    record::Extent extent{};
    record::Layout layout{};
  };
  struct OfContext {
    std::vector<Mirror> pending;  // oldest first
    std::vector<Mirror> spare;
    std::uint64_t held_bytes = 0;
  };

  std::optional<Mirror> take(Context& context, std::uint64_t bytes);
  void settle_in(record::Call& call, Context& context);

  std::mutex mutex_;
  std::map<const Context*, OfContext> contexts_;
};

// Call after a success that may have told the program of an arrival.
inline void settle_mirrors(Scope& scope) {
  if (Mirrors* mirrors = loader::existing<Mirrors>()) mirrors->settle(scope);
}

}  // namespace gpuopt::gpu

#include "interpose/api/gpu/state.hpp"

#include <algorithm>

namespace gpuopt::gpu {
namespace {

struct LastContext {
  static constexpr record::Local kLocal = record::Local::kContext;

  const State* state = nullptr;
  std::uint64_t id = 0;
  Context* context = nullptr;

  Context* if_alive() const {
    return context != nullptr && context->is_alive() ? context : nullptr;
  }
};

}  // namespace

void State::load_vendor(const record::Call& call) {
  if (has_tried_to_load_.exchange(true)) return;
  optimize::stop_at_exit();
  if (const char* missing = vendor_.load(call.target())) {
    optimize::stop_optimising(std::string("the vendor's library lacks ") + missing);
  } else {
    is_loaded_.store(true, std::memory_order_release);
  }
}

Context* State::current_context(record::Call& call) {
  auto& last = call.thread().local<LastContext>();
  if (last.state != this) last = {.state = this};
  if (vendor() == nullptr) return last.if_alive();
  // Asked during a capture too, which allows it: a stale answer would mix up two devices' blocks.
  const std::uint64_t id = vendor_.current_context_id();
  if (id == kNoContext) return nullptr;
  if (last.id == id && last.if_alive() != nullptr) [[likely]]
    return last.context;
  last = {this, id, add_context(call, id)};
  return last.context;
}

Context* State::add_context(record::Call& call, std::uint64_t id) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = contexts_.find(id); found != contexts_.end()) {
      return found->second.context;
    }
  }
  const std::optional<Vendor::NewContext> fresh = vendor_.open_current_context(gate);
  if (!fresh) return nullptr;
  const std::uint8_t index = device_index(call, fresh->ordinal);
  if (index == protocol::kUnknownDevice) return nullptr;
  // The same handle under another id has ended by a route that we do not see.
  end_contexts(call, [&](std::uint64_t known_id, const KnownContext& known) {
    return known.handle == fresh->handle && known_id != id;
  });

  const std::lock_guard lock(mutex_);
  KnownContext& entry = contexts_[id];
  if (entry.context == nullptr) {
    entry = {fresh->handle, fresh->ordinal,
             new Context(*fresh->device, call.thread().session.segment(), index)};
    pool.add_context(*entry.context);
  }
  return entry.context;
}

Context* State::find_context(Address handle) {
  const std::lock_guard lock(mutex_);
  for (const auto& [id, known] : contexts_) {
    if (known.handle == handle) return known.context;
  }
  return nullptr;
}

std::uint8_t State::device_index(record::Call& call, int ordinal) {
  record::Session& session = call.thread().session;
  if (const std::optional<std::uint8_t> index = session.find_device(this, ordinal)) return *index;
  if (vendor() == nullptr) return protocol::kUnknownDevice;
  const std::uint8_t index = session.add_device(this, ordinal, vendor_.describe_device(ordinal));
  kernels.report_device(call.thread().lane, vendor_, ordinal, index);
  return index;
}

template <typename Predicate>
void State::end_contexts(record::Call& call, Predicate predicate) {
  std::vector<Context*> ended;
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(contexts_, [&](const auto& entry) {
      const bool has_ended = predicate(entry.first, entry.second);
      if (has_ended) ended.push_back(entry.second.context);
      return has_ended;
    });
  }
  for (Context* context : ended) {
    pool.end_context(call, *context);
    captures.context_ended(context);
    kernels.unloaded(0);
    streams.remove_if([&](const StreamInfo& stream) { return stream.context == context; });
    events.remove_if([&](const EventInfo& event) { return event.context == context; });
    arrays.remove_if([&](const HandleMemory& array) {
      if (array.context == context) call.lost(array.allocation);
      return array.context == context;
    });
  }
}

void State::note_created(Address handle) {
  const std::lock_guard lock(mutex_);
  created_.push_back(handle);
}

void State::end_context(record::Call& call, Address handle) {
  end_contexts(call,
               [&](std::uint64_t, const KnownContext& known) { return known.handle == handle; });
  const std::lock_guard lock(mutex_);
  std::erase(created_, handle);
}

// Primary contexts are told by elimination, since the runtime may retain one by a private route.
void State::end_primary_context(record::Call& call, int ordinal) {
  end_contexts(call, [&](std::uint64_t, const KnownContext& known) {
    return known.ordinal == ordinal && std::ranges::count(created_, known.handle) == 0;
  });
}

}  // namespace gpuopt::gpu

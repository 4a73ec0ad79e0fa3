#include "interpose/api/opencl/cache.hpp"

#include "interpose/api/opencl/deferred_write.hpp"
#include "interpose/api/opencl/own_events.hpp"
#include "interpose/optimize/upkeep.hpp"
#include "interpose/record/log.hpp"

namespace gpuopt::api::opencl {
namespace {

using State = Buffer::State;

struct Pools final : optimize::MemoryHolder {
  bool release_idle(record::Thread& thread, std::uint64_t time_ns) override {
    bool holds_memory = release_idle_staging(time_ns);
    for (const auto& context : table<Context>().all()) {
      give_back_released_before(thread, *context, time_ns);
      const std::lock_guard lock(context->mutex);
      holds_memory |= !context->cache.empty() || !context->draining.empty();
    }
    return holds_memory;
  }

  std::atomic<bool> stopped = false;
};

void mark_gone(Buffer& buffer) {
  buffer.state = State::kGone;
  note_no_longer_held(buffer);
}

}  // namespace

void note_held(const Buffer& buffer) {
  protocol::SegmentHeader& segment = record::Session::existing()->segment();
  segment.cached_bytes.add(buffer.type.bytes);
  segment.devices[buffer.context->device.index].own_bytes.add(buffer.type.bytes);
  if (buffer.reuses == 0) buffer.context->trials.note_held_on_credit();
}

void note_no_longer_held(const Buffer& buffer) {
  protocol::SegmentHeader& segment = record::Session::existing()->segment();
  segment.cached_bytes.subtract(buffer.type.bytes);
  segment.devices[buffer.context->device.index].own_bytes.subtract(buffer.type.bytes);
  if (buffer.reuses == 0) buffer.context->trials.note_credit_ended(buffer.state == State::kLive);
}

std::vector<BufferPointer> withdraw(const std::vector<optimize::CachedBlock>& blocks) {
  std::vector<BufferPointer> buffers;
  for (const optimize::CachedBlock& block : blocks) {
    buffers.push_back(table<Buffer>().find(reinterpret_cast<cl_mem>(block.handle)));
    mark_gone(*buffers.back());
  }
  return buffers;
}

void give_back(record::Thread& thread, const std::vector<BufferPointer>& buffers) {
  if (buffers.empty()) return;
  Context& context = *buffers.front()->context;
  std::vector<EventsPointer> events;
  for (const BufferPointer& buffer : buffers) {
    table<Buffer>().erase(buffer->handle);
    if (!optimize::is_exiting()) context.runtime.release_memory(buffer->handle);
    const std::lock_guard lock(context.mutex);
    events.insert(events.end(), buffer->markers.begin(), buffer->markers.end());
    events.push_back(std::move(buffer->preparation));
    buffer->markers.clear();
  }
  thread.lane.count(protocol::Counter::kPoolReleased, buffers.size());
  let_go(context, std::move(events));
}

std::size_t give_back_released_before(record::Thread& thread, Context& context,
                                      std::uint64_t time_ns) {
  std::vector<BufferPointer> buffers;
  {
    const std::lock_guard lock(context.mutex);
    buffers = withdraw(context.cache.remove_cached_before(time_ns));
    std::erase_if(context.draining, [&](const BufferPointer& buffer) {
      if (buffer->released_ns >= time_ns) return false;
      mark_gone(*buffer);
      buffers.push_back(buffer);
      return true;
    });
  }
  give_back(thread, buffers);
  return buffers.size();
}

std::size_t give_back_everything(record::Thread& thread) {
  if (optimize::is_exiting()) return 0;
  std::size_t count = 0;
  for (const auto& context : table<Context>().all()) {
    count += give_back_released_before(thread, *context, UINT64_MAX);
  }
  return count;
}

void give_back_if_held(record::Thread& thread, const BufferPointer& buffer) {
  if (buffer->state.load() == State::kLive) [[likely]]
    return;
  Context& context = *buffer->context;
  {
    const std::lock_guard lock(context.mutex);
    if (buffer->state == State::kCached) {
      context.cache.remove(buffer->type, address_of(buffer->handle));
    } else if (buffer->state == State::kDraining) {
      std::erase(context.draining, buffer);
    } else {
      return;
    }
    mark_gone(*buffer);
  }
  give_back(thread, {buffer});
}

BufferPointer find_live_buffer(record::Thread& thread, cl_mem handle) {
  BufferPointer buffer = table<Buffer>().find(handle);
  if (!buffer) return nullptr;
  give_back_if_held(thread, buffer);
  return buffer->state.load() == State::kLive ? buffer : nullptr;
}

void watch_held_buffers() {
  optimize::watch_for_idle_memory(loader::per_process<Pools>());
}

void close_cache(record::Thread& thread, Context& context, protocol::Counter reason) {
  {
    const std::lock_guard lock(context.mutex);
    context.closed = reason;
  }
  give_back_released_before(thread, context, UINT64_MAX);
}

void stop_pooling(record::Thread& thread, std::string_view why, std::string_view detail) {
  if (thread.session.segment().pool_enabled == 0) return;
  if (!loader::per_process<Pools>().stopped.exchange(true)) {
    record::log(protocol::LogLevel::kInfo, {"OpenCL buffers are no longer pooled: ", why, detail});
  }
  for (const auto& context : table<Context>().all()) {
    close_cache(thread, *context, protocol::Counter::kPoolUntracked);
  }
}

bool pooling_has_stopped() {
  return loader::per_process<Pools>().stopped.load();
}

void finish_preparations(const Context& context) {
  cl_command_queue queue = context.own_queue.load();
  if (queue != nullptr && !optimize::is_exiting()) context.runtime.finish(queue);
}

}  // namespace gpuopt::api::opencl

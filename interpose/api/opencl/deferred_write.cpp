#include "interpose/api/opencl/deferred_write.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "interpose/api/opencl/own_events.hpp"
#include "interpose/api/opencl/transfer_calls.hpp"
#include "interpose/api/opencl/write_trial.hpp"
#include "interpose/optimize/upkeep.hpp"

namespace gpuopt::api::opencl {
namespace {

using protocol::Counter;
using Progress = OwnEvents::Progress;

constexpr std::uint64_t kStagingBytes = 64 << 20;
constexpr std::uint64_t kLargestWrite = kStagingBytes / 2;
constexpr std::size_t kMaxOwedWrites = 64;

struct Write {
  cl_mem buffer;
  size_t offset;
  size_t bytes;
  const void* source;
  cl_uint wait_count;
  const cl_event* wait_list;
};

struct Writer {
  // Guards the rest. It is only ever tried, so it may be held across calls into the runtime.
  std::mutex mutex;
  char* staging = nullptr;  // a ring, whose pages are touched only as far as writes pile up
  std::uint64_t used_ns = 0;
  WriteTrial trial;
};

// We read the source before the runtime has checked the call.
bool is_sure_to_be_accepted(const Queue& queue, const Write& write) {
  const BufferPointer buffer = table<Buffer>().find(write.buffer);
  return buffer && buffer->state.load() == Buffer::State::kLive &&
         buffer->context == queue.context &&
         (buffer->type.flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)) == 0 &&
         write.source != nullptr && write.bytes != 0 && write.offset <= buffer->type.bytes &&
         write.bytes <= buffer->type.bytes - write.offset &&
         (write.wait_count == 0) == (write.wait_list == nullptr);
}

std::optional<Counter> reason_not_to_defer(const Queue* queue, const Write& write) {
  if (!optimize::is_optimising()) return Counter::kOverlapStopped;
  if (const std::optional<Counter> reason = reason_to_keep_wait()) return reason;
  if (queue == nullptr || !queue->device.has_markers_and_fills ||
      !is_sure_to_be_accepted(*queue, write)) {
    return Counter::kWriteUntracked;
  }
  if (!queue->in_order) return Counter::kWriteOutOfOrder;
  if (write.bytes > kLargestWrite) return Counter::kOverlapNoBuffer;
  for (cl_event event : std::span(write.wait_list, write.wait_count)) {
    if (query<cl_int>(queue->context->runtime.event_info, event, CL_EVENT_COMMAND_EXECUTION_STATUS,
                      CL_INVALID_EVENT) != CL_COMPLETE) {
      return Counter::kWriteUnresolved;
    }
  }
  return std::nullopt;
}

bool map_staging(Writer& writer) {
  if (writer.staging != nullptr) return true;
  void* memory =
      mmap(nullptr, kStagingBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return false;
  madvise(memory, kStagingBytes, MADV_DONTFORK);
  writer.staging = static_cast<char*>(memory);
  watch_held_buffers();
  return true;
}

// When the ring is full, waits for its oldest write, as the program would have done long ago.
std::uint64_t find_room(std::uint64_t bytes) {
  constexpr std::uint64_t kAlignment = 256;
  while (true) {
    const OwedWrites owed = owed_writes();
    if (owed.count == 0) return 0;
    const std::uint64_t first = owed.oldest.staged_at;
    const std::uint64_t end =
        (owed.newest.staged_at + owed.newest.bytes + kAlignment - 1) / kAlignment * kAlignment;
    const bool has_wrapped = owed.newest.staged_at < first;
    if (owed.count < kMaxOwedWrites) {
      if (!has_wrapped && bytes <= first) return 0;
      if (end + bytes <= (has_wrapped ? first : kStagingBytes)) return end;
    }
    wait_for(owed.oldest);
  }
}

// Either the write's status, or the reason why it has yet to be made.
struct Attempt {
  std::optional<Counter> aside;
  cl_int status = CL_SUCCESS;
};

// A marker shows whether the work ahead outlasts the copy. If it ends in the first half, the copy
// is given up, having taken little more than the time that the program would have waited.
bool stage(Writer& writer, const std::shared_ptr<Queue>& queue, char* place, const Write& write) {
  constexpr size_t kPieceBytes = 256 << 10;
  const Runtime& runtime = queue->context->runtime;
  OwnEvents ahead(queue->context, queue);
  cl_event marker = nullptr;
  if (runtime.marker(queue->handle, 0, nullptr, &marker) == CL_SUCCESS) ahead.add(marker);
  runtime.flush(queue->handle);
  size_t done = 0;
  bool is_busy = true;
  while (done < write.bytes && (is_busy || done > write.bytes / 2)) {
    const size_t piece = is_busy ? std::min(kPieceBytes, write.bytes - done) : write.bytes - done;
    std::memcpy(place + done, static_cast<const char*>(write.source) + done, piece);
    done += piece;
    is_busy = is_busy && ahead.progress() == Progress::kPending;
  }
  writer.trial.note_staged(is_busy);
  return done == write.bytes;
}

Attempt defer(Writer& writer, Command& command, decltype(&clEnqueueWriteBuffer) real,
              const Write& write) {
  const std::shared_ptr<Queue>& queue = command.queue();
  const std::uint64_t staged_at = find_room(write.bytes);
  if (!stage(writer, queue, writer.staging + staged_at, write)) return {Counter::kOverlapNoGain};
  cl_event event = nullptr;
  const void* staged = writer.staging + staged_at;
  const cl_int status =
      command.submit(real, queue->handle, write.buffer, cl_bool{CL_FALSE}, write.offset,
                     write.bytes, staged, write.wait_count, write.wait_list, &event);
  if (status != CL_SUCCESS) return {std::nullopt, status};
  const DeferredWrite deferred{std::make_shared<OwnEvents>(queue->context, queue), queue, staged_at,
                               write.bytes};
  deferred.event->add(event);
  queue->context->runtime.flush(queue->handle);
  const std::optional<Counter> aside = owe(deferred);
  command.call().count(aside.value_or(Counter::kWaitsSkipped));
  return {std::nullopt, aside ? wait_for(deferred) : CL_SUCCESS};
}

Attempt try_to_defer(Command& command, decltype(&clEnqueueWriteBuffer) real, const Write& write) {
  if (const auto reason = reason_not_to_defer(command.queue().get(), write)) return {reason};
  auto& writer = loader::per_process<Writer>();
  const std::unique_lock lock(writer.mutex, std::try_to_lock);
  if (!lock) return {Counter::kOverlapNoBuffer};
  if (writer.trial.must_settle()) pay_debt();
  const std::uint64_t now_ns = record::now_ns();
  const bool wins = writer.trial.note_write(now_ns);
  if (!command.queue()->may_be_busy) return {Counter::kOverlapIdle};
  if (!wins) return {Counter::kOverlapNoGain};
  if (!map_staging(writer)) return {Counter::kOverlapNoBuffer};
  writer.used_ns = now_ns;
  return defer(writer, command, real, write);
}

}  // namespace

cl_int write_buffer(record::Call& call, decltype(&clEnqueueWriteBuffer) real,
                    cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                    size_t bytes, const void* source, cl_uint wait_count, const cl_event* wait_list,
                    cl_event* event) {
  if (blocking == CL_FALSE || !defers_writes()) {
    return Transfers<buffer_written>::handle(call, real, queue, buffer, blocking, offset, bytes,
                                             source, wait_count, wait_list, event);
  }
  Command command(call, queue);
  command.inspect(buffer);
  command.leave_overlap_uncounted();
  // The program's event would have to read as complete.
  Attempt attempt =
      event != nullptr
          ? Attempt{Counter::kWriteEvent}
          : try_to_defer(command, real, {buffer, offset, bytes, source, wait_count, wait_list});
  if (attempt.aside) {
    command.transfers_host_memory(true);
    command.consider_timing(bytes);
    attempt.status = command.submit(real, queue, buffer, blocking, offset, bytes, source,
                                    wait_count, wait_list, event);
    if (attempt.status == CL_SUCCESS) call.count(*attempt.aside);
  }
  if (attempt.status == CL_SUCCESS)
    buffer_written(command, buffer, blocking, offset, bytes, source);
  return attempt.status;
}

bool release_idle_staging(std::uint64_t time_ns) {
  auto* writer = loader::existing<Writer>();
  if (writer == nullptr) return false;
  const std::unique_lock lock(writer->mutex, std::try_to_lock);
  if (!lock) return true;
  if (writer->staging == nullptr) return false;
  if (writer->used_ns >= time_ns || owed_writes().count != 0) return true;
  munmap(std::exchange(writer->staging, nullptr), kStagingBytes);
  return false;
}

}  // namespace gpuopt::api::opencl

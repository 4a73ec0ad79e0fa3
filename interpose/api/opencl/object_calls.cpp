#include "interpose/api/opencl/object_calls.hpp"

#include <algorithm>
#include <cstring>

#include "interpose/api/opencl/downloads.hpp"
#include "interpose/api/opencl/own_events.hpp"
#include "interpose/api/opencl/pool.hpp"
#include "interpose/api/opencl/profiling.hpp"
#include "interpose/api/opencl/samples.hpp"
#include "interpose/optimize/upkeep.hpp"
#include "interpose/record/contents.hpp"
#include "interpose/record/timeline.hpp"

namespace gpuopt::api::opencl {
namespace {

using protocol::Counter;

// These neither take a buffer nor run a kernel. The pool allows for queues that it has not seen.
constexpr std::string_view kHarmlessExtensions[] = {
    "clCreateCommandQueueWithPropertiesKHR",
    "clCreateProgramWithILKHR",
    "clCreateSubDevicesEXT",
    "clGetGLContextInfoKHR",
    "clGetICDLoaderInfoOCLICD",
    "clGetKernelSubGroupInfoKHR",
    "clGetKernelSuggestedLocalWorkSizeKHR",
    "clGetPlatformInfo",
    "clIcdGetPlatformIDsKHR",
    "clReleaseDeviceEXT",
    "clRetainDeviceEXT",
};

struct FirstContext {
  std::atomic<bool> seen = false;
};

// Some runtimes count an object's dependents among its references. Cached buffers hold dependents
// that cannot be listed, so they go before the runtime is asked.
void drop_own_references(record::Call& call, Context& context) {
  pay_debt();
  drop_samples(call, context.handle);
  give_back_released_before(call.thread(), context, UINT64_MAX);
  let_go(context, {});
}

// Never below the program's own count, which is all that other runtimes report.
void hide_own_references(void* answer, cl_uint ours, cl_uint programs) {
  cl_uint count = 0;
  std::memcpy(&count, answer, sizeof count);
  count -= std::min(ours, count - std::min(count, programs));
  std::memcpy(answer, &count, sizeof count);
}

}  // namespace

void context_created(record::Call& call, cl_context handle,
                     const cl_context_properties* properties) {
  // Any other property may share objects with a graphics API, whose calls are not seen.
  for (; properties != nullptr && *properties != 0; properties += 2) {
    if (*properties != CL_CONTEXT_PLATFORM) keep_waits(Counter::kWriteUntracked);
  }
  if (!loader::per_process<FirstContext>().seen.exchange(true)) optimize::stop_at_exit();
  if (!optimize::is_exiting()) table<Context>().insert(handle, Context::describe(call, handle));
}

void releasing_context(record::Call& call, cl_context handle) {
  const std::shared_ptr<Context> context = count_release<Context>(handle);
  if (!context) return;
  pay_debt();
  drop_samples(call, handle);
  close_cache(call.thread(), *context, Counter::kPoolUntracked);
  let_go(*context, {});
  cl_command_queue queue = context->own_queue.exchange(nullptr);
  if (queue == nullptr || optimize::is_exiting()) return;
  // Its buffers may live on, and nothing could wait for their preparation later.
  context->runtime.finish(queue);
  context->runtime.release_queue(queue);
}

// An event of ours could put off the context's end, and move its callback to another thread.
void watching_context_end(record::Call& call, cl_context handle) {
  stop_sampling(call);
  if (const auto context = table<Context>().find(handle)) {
    close_cache(call.thread(), *context, Counter::kPoolEscaped);
  }
}

cl_int get_context_info(record::Call& call, decltype(&clGetContextInfo) real, cl_context handle,
                        cl_context_info name, size_t bytes, void* value, size_t* written) {
  const bool is_count = name == CL_CONTEXT_REFERENCE_COUNT && value != nullptr;
  const auto context = is_count ? table<Context>().find(handle) : nullptr;
  if (context) drop_own_references(call, *context);
  const cl_int status = call.forward(real, handle, name, bytes, value, written);
  if (context && status == CL_SUCCESS) {
    hide_own_references(value, context->own_queue.load() != nullptr ? 1 : 0, context->references);
  }
  return status;
}

void queue_created(record::Call& call, cl_command_queue handle, cl_context context,
                   cl_device_id device) {
  if (optimize::is_exiting()) return;
  auto queue = std::make_shared<Queue>();
  queue->handle = handle;
  queue->context = context_in_use(call, context);
  const Runtime& runtime = queue->context->runtime;
  queue->device = device == queue->context->device.id
                      ? queue->context->device
                      : Device::describe(runtime, call.thread().session, device);
  constexpr cl_command_queue_properties kOutOfOrder = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  const auto properties = query(runtime.queue_info, handle, CL_QUEUE_PROPERTIES, kOutOfOrder);
  queue->in_order = (properties & kOutOfOrder) == 0;
  queue->profiles = record::keeps_timeline() && (properties & CL_QUEUE_PROFILING_ENABLE) != 0;
  record::mark(call,
               {record::MarkKind::kStreamIsIndependent, queue->device.index, address_of(handle)});
  table<Queue>().insert(handle, std::move(queue));
}

cl_int release_queue(record::Call& call, decltype(&clReleaseCommandQueue) real,
                     cl_command_queue handle) {
  const std::shared_ptr<Queue> queue = count_release<Queue>(handle);
  if (queue) settle_mirrors(call);
  if (queue) pay_debt();  // its handle may be given to another queue
  if (queue) drop_samples(call, handle);
  return queue && !may_release_now(*queue) ? CL_SUCCESS : call.forward(real, handle);
}

cl_int get_queue_info(record::Call& call, decltype(&clGetCommandQueueInfo) real,
                      cl_command_queue handle, cl_command_queue_info name, size_t bytes,
                      void* value, size_t* written) {
  if (name == CL_QUEUE_PROPERTIES || name == CL_QUEUE_PROPERTIES_ARRAY) {
    return get_queue_properties(call, real, handle, name, bytes, value, written);
  }
  const bool is_count = name == CL_QUEUE_REFERENCE_COUNT && value != nullptr;
  const auto queue = is_count ? table<Queue>().find(handle) : nullptr;
  if (queue) drop_own_references(call, *queue->context);
  const cl_int status = call.forward(real, handle, name, bytes, value, written);
  if (queue && status == CL_SUCCESS) {
    hide_own_references(value, queue->own_markers, queue->references);
  }
  return status;
}

[[gnu::flatten]] cl_int finish(record::Call& call, decltype(&clFinish) real,
                               cl_command_queue handle) {
  const std::shared_ptr<Queue> queue = table<Queue>().find(handle);
  const std::uint64_t latest = queue ? queue->latest_submitted() : 0;
  const std::uint64_t transfers = transfers_submitted();
  const cl_int status = call.forward(real, handle);
  if (status != CL_SUCCESS) return status;
  if (queue) {
    queue->note_finished(latest);
    note_drained(*queue, transfers);
  }
  call.waited(queue ? queue->device.index : protocol::kUnknownDevice, address_of(handle));
  settle_mirrors(call);
  collect_samples(call, queue.get());
  return status;
}

// The mark ends what the handle stood for before.
void user_event_created(record::Call& call, cl_event event) {
  record::mark(call, {.kind = record::MarkKind::kEventRecorded, .object = address_of(event)});
  record::note_late_writes_anywhere();
  note_opened(Hazard::kUserEvent);
}

cl_int set_user_event_status(record::Call& call, decltype(&clSetUserEventStatus) real,
                             cl_event event, cl_int status) {
  // After that, the state of a queue is the runtime's own affair, and a marker proves nothing.
  if (status < 0) {
    keep_waits(Counter::kWriteUntracked);
    stop_pooling(call.thread(), "the program cancelled commands");
  }
  const cl_int result = call.forward(real, event, status);
  if (result == CL_SUCCESS) note_closed(Hazard::kUserEvent);
  return result;
}

// PoCL runs such a callback under a lock that a marker needs, and the callback may free a buffer.
void setting_event_callback(record::Call& call, cl_event event, cl_int when) {
  record::note_late_writes_anywhere();
  if (record::keeps_timeline() && event != nullptr && !optimize::is_exiting()) {
    const auto queue =
        query<cl_command_queue>(Runtime::of(call).event_info, event, CL_EVENT_COMMAND_QUEUE);
    record::mark(call, {.kind = record::MarkKind::kOpaque, .stream = address_of(queue)});
  }
  if (when == CL_SUBMITTED || when == CL_RUNNING) {
    stop_sampling(call);
    stop_pooling(call.thread(), "the program set a callback for a command that has not ended");
  }
}

void extension_found(record::Call& call, void* /*function*/, const char* name) {
  call.count(Counter::kUnwrapped);
  if (std::string_view(name).starts_with("clCreateCommandQueue")) note_unseen_queues();
  if (std::ranges::find(kHarmlessExtensions, name) != std::end(kHarmlessExtensions)) return;
  keep_waits(Counter::kWriteUntracked);
  stop_pooling(call.thread(), "the program can now call ", name);
  for (const auto& context : table<Context>().all()) finish_preparations(*context);
}

void platform_extension_found(record::Call& call, void* function, cl_platform_id /*platform*/,
                              const char* name) {
  extension_found(call, function, name);
}

}  // namespace gpuopt::api::opencl

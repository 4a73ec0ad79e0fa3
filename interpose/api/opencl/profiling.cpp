#include "interpose/api/opencl/profiling.hpp"

#include <cstring>

#include "interpose/api/opencl/object_calls.hpp"
#include "interpose/optimize/upkeep.hpp"
#include "interpose/record/timeline.hpp"

namespace gpuopt::api::opencl {
namespace {

constexpr cl_command_queue_properties kProfiling = CL_QUEUE_PROFILING_ENABLE;

// A queue in which the profiling is ours. Its events can outlive the program's last release of it,
// so it is known until its handle is given out again.
struct Disguise {
  std::optional<std::vector<cl_queue_properties>> list;  // as given, by the call that takes one
};

struct QueuesSoFar {
  std::atomic<bool> may_be_unseen = false;
  std::atomic<bool> may_be_disguised = false;
};

QueuesSoFar& queues_so_far() {
  return loader::per_process<QueuesSoFar>();
}

std::shared_ptr<Disguise> disguise_of(cl_command_queue handle) {
  if (queues_so_far().may_be_unseen && !table<Queue>().find(handle)) return nullptr;
  return table<Disguise>().find(handle);
}

bool may_add_profiling(cl_command_queue_properties properties) {
  return record::keeps_timeline() && !optimize::is_exiting() &&
         (properties & (kProfiling | CL_QUEUE_ON_DEVICE)) == 0;
}

// If the runtime refuses our form, the program gets its answer to the original one.
template <typename Create>
cl_command_queue create(record::Call& call, cl_context context, cl_device_id device,
                        std::optional<Disguise> disguise, Create create_with_profiling) {
  cl_command_queue handle = disguise ? create_with_profiling(true) : nullptr;
  if (handle != nullptr) {
    queues_so_far().may_be_disguised = true;
    table<Disguise>().insert(handle, std::make_shared<Disguise>(std::move(*disguise)));
  } else if (handle = create_with_profiling(false); handle != nullptr) {
    table<Disguise>().erase(handle);
  }
  if (handle != nullptr) queue_created(call, handle, context, device);
  return handle;
}

}  // namespace

cl_command_queue create_queue(record::Call& call, decltype(&clCreateCommandQueue) real,
                              cl_context context, cl_device_id device,
                              cl_command_queue_properties properties, cl_int* status) {
  std::optional<Disguise> disguise;
  if (may_add_profiling(properties)) disguise.emplace();
  return create(call, context, device, std::move(disguise), [&](bool adds) {
    return forward_or_retry(call, real, context, device, properties | (adds ? kProfiling : 0),
                            status);
  });
}

cl_command_queue create_queue_with_properties(record::Call& call,
                                              decltype(&clCreateCommandQueueWithProperties) real,
                                              cl_context context, cl_device_id device,
                                              const cl_queue_properties* properties,
                                              cl_int* status) {
  std::vector<cl_queue_properties> given;
  std::vector<cl_queue_properties> ours;
  std::optional<cl_command_queue_properties> bits;
  for (const cl_queue_properties* pair = properties; pair != nullptr && *pair != 0; pair += 2) {
    const bool holds_bits = pair[0] == CL_QUEUE_PROPERTIES;
    if (holds_bits) bits = bits.value_or(0) | pair[1];
    given.insert(given.end(), {pair[0], pair[1]});
    ours.insert(ours.end(), {pair[0], holds_bits ? pair[1] | kProfiling : pair[1]});
  }
  if (!bits) ours.insert(ours.end(), {CL_QUEUE_PROPERTIES, kProfiling});
  ours.push_back(0);
  if (properties != nullptr) given.push_back(0);

  std::optional<Disguise> disguise;
  if (may_add_profiling(bits.value_or(0))) disguise = Disguise{std::move(given)};
  return create(call, context, device, std::move(disguise), [&](bool adds) {
    const cl_queue_properties* list = adds ? ours.data() : properties;
    return forward_or_retry(call, real, context, device, list, status);
  });
}

cl_int set_queue_property(record::Call& call, decltype(&clSetCommandQueueProperty) real,
                          cl_command_queue handle, cl_command_queue_properties properties,
                          cl_bool enable, cl_command_queue_properties* before) {
  const std::shared_ptr<Queue> queue = table<Queue>().find(handle);
  if (queue) queue->in_order = false;
  const cl_int status = call.forward(real, handle, properties, enable, before);
  if (status != CL_SUCCESS) return status;
  if (before != nullptr && disguise_of(handle)) *before &= ~kProfiling;
  if ((properties & kProfiling) != 0) {
    table<Disguise>().erase(handle);
    if (queue) queue->profiles = enable != CL_FALSE;
  }
  return status;
}

cl_int get_queue_properties(record::Call& call, decltype(&clGetCommandQueueInfo) real,
                            cl_command_queue handle, cl_command_queue_info name, size_t bytes,
                            void* value, size_t* written) {
  const std::shared_ptr<Disguise> disguise = disguise_of(handle);
  if (disguise && disguise->list && name == CL_QUEUE_PROPERTIES_ARRAY) {
    // An older runtime refuses the question.
    size_t ours = 0;
    const cl_int status = call.forward(real, handle, name, size_t{0}, nullptr, &ours);
    if (status != CL_SUCCESS) return status;
    const size_t given = ours == 0 ? 0 : disguise->list->size() * sizeof(cl_queue_properties);
    if (value != nullptr && bytes < given) return CL_INVALID_VALUE;
    if (value != nullptr && given != 0) std::memcpy(value, disguise->list->data(), given);
    if (written != nullptr) *written = given;
    return CL_SUCCESS;
  }
  const cl_int status = call.forward(real, handle, name, bytes, value, written);
  if (disguise && status == CL_SUCCESS && name == CL_QUEUE_PROPERTIES && value != nullptr) {
    cl_command_queue_properties bits = 0;
    std::memcpy(&bits, value, sizeof bits);
    bits &= ~kProfiling;
    std::memcpy(value, &bits, sizeof bits);
  }
  return status;
}

cl_int get_profiling_info(record::Call& call, decltype(&clGetEventProfilingInfo) real,
                          cl_event event, cl_profiling_info name, size_t bytes, void* value,
                          size_t* written) {
  if (queues_so_far().may_be_disguised && event != nullptr) {
    const auto queue =
        query<cl_command_queue>(Runtime::of(call).event_info, event, CL_EVENT_COMMAND_QUEUE);
    if (disguise_of(queue)) return CL_PROFILING_INFO_NOT_AVAILABLE;
  }
  const cl_int status = call.forward(real, event, name, bytes, value, written);
  if (status == CL_SUCCESS) {
    record::mark_polled(call, protocol::kUnknownDevice, 0, address_of(event), true);
  }
  return status;
}

void note_unseen_queues() {
  queues_so_far().may_be_unseen = true;
}

}  // namespace gpuopt::api::opencl

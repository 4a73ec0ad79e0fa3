#include "interpose/api/hip/launch_handlers.hpp"

#include <span>
#include <utility>

#include "interpose/api/gpu/launches.hpp"
#include "interpose/api/gpu/streams.hpp"

namespace gpuopt::hip {
namespace {

using gpu::kSuccess;
using gpu::Word;
using optimize::Work;

struct Configured {
  record::LaunchShape shape;
  hipStream_t stream;
};

constinit thread_local std::optional<Configured> configured;

record::LaunchShape shape_of(dim3 grid, dim3 block, std::size_t shared_bytes) {
  return {{grid.x, grid.y, grid.z},
          {block.x, block.y, block.z},
          static_cast<std::uint32_t>(shared_bytes)};
}

Status launch_timed(Scope& scope, const gpu::Launch& launch, hipEvent_t start, hipEvent_t stop) {
  // Once its own last event has ended, the program may count on an idle stream.
  if (stop != nullptr) scope.may_be_sampled = false;
  const Status status = forward_launch(scope, launch);
  if (status == kSuccess && (start != nullptr || stop != nullptr)) {
    const gpu::StreamTarget stream = scope.stream(launch.stream);
    stream.submitted(Work::kTimingEvent);
    if (stop != nullptr)
      mark_in_stream(scope, protocol::MarkKind::kEventRecorded, stream, Word(stop));
  }
  return status;
}

// Each also waits for the other devices' earlier work.
void record_among_devices(Scope& scope, const gpu::Launch& launch) {
  record_launch(scope, launch);
  scope.stream(launch.stream).submitted(Work::kHostWriter);
}

}  // namespace

void allow_for_any_order(Scope& scope, unsigned flags) {
  if (flags == 0) return;
  scope.may_be_sampled = false;
  if (scope.debt != nullptr) scope.debt->pay();
}

Status launch_kernel(Scope& scope, const void* function, dim3 grid, dim3 block, void** parameters,
                     std::size_t shared_bytes, hipStream_t stream) {
  return forward_launch(scope, {function, shape_of(grid, block, shared_bytes), stream, parameters});
}

Status launch_kernel_cooperatively(Scope& scope, const void* function, dim3 grid, dim3 block,
                                   void** parameters, unsigned shared_bytes, hipStream_t stream) {
  scope.call.add_flags(protocol::call_flags::kCooperative);
  return launch_kernel(scope, function, grid, block, parameters, shared_bytes, stream);
}

Status launch_between_events(Scope& scope, const void* function, dim3 grid, dim3 block,
                             void** parameters, std::size_t shared_bytes, hipStream_t stream,
                             hipEvent_t start, hipEvent_t stop, int flags) {
  allow_for_any_order(scope, flags);
  return launch_timed(scope, {function, shape_of(grid, block, shared_bytes), stream, parameters},
                      start, stop);
}

Status launch_threads_in_order(Scope& scope, hipFunction_t function, unsigned threads_x,
                               unsigned threads_y, unsigned threads_z, unsigned block_x,
                               unsigned block_y, unsigned block_z, std::size_t shared_bytes,
                               hipStream_t stream, void** parameters, void** extra,
                               hipEvent_t start, hipEvent_t stop) {
  const auto blocks = [](unsigned threads, unsigned block) {
    return threads == 0 || block == 0 ? 0 : (threads - 1) / block + 1;
  };
  const dim3 grid(blocks(threads_x, block_x), blocks(threads_y, block_y),
                  blocks(threads_z, block_z));
  const record::LaunchShape shape = shape_of(grid, {block_x, block_y, block_z}, shared_bytes);
  return launch_timed(scope, {function, shape, stream, parameters, extra}, start, stop);
}

Status launch_configured(Scope& scope, const LaunchConfig* config, const void* function,
                         void** parameters) {
  if (config == nullptr) return scope.forward();
  return launch_kernel(scope, function, config->grid, config->block, parameters,
                       config->shared_bytes, config->stream);
}

Status launch_function_configured(Scope& scope, const DriverLaunchConfig* config,
                                  hipFunction_t function, void** parameters, void** extra) {
  if (config == nullptr) return scope.forward();
  const record::LaunchShape shape = shape_of(config->grid, config->block, config->shared_bytes);
  return forward_launch(scope, {function, shape, config->stream, parameters, extra});
}

Status launch_on_devices(Scope& scope, hipLaunchParams* launches, int count) {
  const Status status = scope.forward();
  if (status != kSuccess) return status;
  for (const hipLaunchParams& one : std::span(launches, std::max(count, 0))) {
    record_among_devices(scope, {one.func, shape_of(one.gridDim, one.blockDim, one.sharedMem),
                                 one.stream, one.args});
  }
  return status;
}

Status launch_on_devices_cooperatively(Scope& scope, hipLaunchParams* launches, int count) {
  scope.call.add_flags(protocol::call_flags::kCooperative);
  return launch_on_devices(scope, launches, count);
}

Status launch_functions_on_devices(Scope& scope, FunctionLaunch* launches, unsigned count) {
  const Status status = scope.forward();
  if (status != kSuccess) return status;
  scope.call.add_flags(protocol::call_flags::kCooperative);
  for (const FunctionLaunch& one : std::span(launches, count)) {
    record_among_devices(scope, {one.function, shape_of(one.grid, one.block, one.shared_bytes),
                                 one.stream, one.parameters});
  }
  return status;
}

Status configure_launch(Scope& scope, dim3 grid, dim3 block, std::size_t shared_bytes,
                        hipStream_t stream) {
  const Status status = scope.forward();
  if (status == kSuccess) configured = {shape_of(grid, block, shared_bytes), stream};
  return status;
}

// An attempt uses up the configuration, so there is no second one.
Status launch_as_configured(Scope& scope, const void* function) {
  const std::optional<Configured> known = std::exchange(configured, std::nullopt);
  const Status status = scope.forward();
  if (status != kSuccess) return status;
  if (!known) optimize::stop_optimising("hipLaunchByPtr launched into a stream that is not known");
  const Configured launch = known.value_or(Configured{});
  record_launch(scope, {function, launch.shape, launch.stream});
  return status;
}

Status get_function_of_symbol(Scope& scope, gpu::Out function, const void* host_function) {
  const Status status = scope.forward_reserving();
  gpu::Vendor* vendor = scope.state.vendor();
  if (status == kSuccess && vendor != nullptr) {
    scope.state.kernels.define(*function, vendor->identify_kernel(Word(host_function)));
  }
  return status;
}

}  // namespace gpuopt::hip

#include "interpose/api/gpu/launches.hpp"

#include <span>

#include "interpose/api/gpu/samples.hpp"
#include "interpose/optimize/address_scan.hpp"
#include "interpose/optimize/host_addresses.hpp"
#include "interpose/record/contents.hpp"
#include "interpose/record/device_time.hpp"
#include "interpose/record/timeline.hpp"

namespace gpuopt::gpu {
namespace {

using optimize::Work;

// extra is a list of pairs, a key and its value, that can hold all parameters in one buffer.
std::optional<std::span<const std::byte>> packed_parameters(void** extra) {
  const std::byte* buffer = nullptr;
  const std::size_t* bytes = nullptr;
  constexpr Address kBufferKey = 1;
  constexpr Address kSizeKey = 2;
  // The vendors end the list with different keys.
  for (; extra != nullptr && (Word(extra[0]) == kBufferKey || Word(extra[0]) == kSizeKey);
       extra += 2) {
    if (Word(extra[0]) == kBufferKey) buffer = static_cast<std::byte*>(extra[1]);
    if (Word(extra[0]) == kSizeKey) bytes = static_cast<std::size_t*>(extra[1]);
  }
  if (buffer == nullptr || bytes == nullptr) return std::nullopt;
  return std::span(buffer, *bytes);
}

// False when the parameters' sizes are unknown.
template <typename Scan>
bool for_each_parameter(const Launch& launch, Kernels::Cached& kernel, Vendor* vendor, Scan scan) {
  if (const auto packed = packed_parameters(launch.extra)) {
    scan(packed->data(), packed->size());
    return true;
  }
  if (vendor != nullptr && !kernel.asked_for_parameters)
    Kernels::ask_for_parameters(kernel, *vendor);
  const auto& sizes = kernel.parameter_bytes;
  if (!sizes || (launch.parameters == nullptr && !sizes->empty())) return false;
  for (std::size_t index = 0; index < sizes->size(); ++index)
    scan(launch.parameters[index], (*sizes)[index]);
  return true;
}

[[gnu::noinline]] bool scan_parameters(Scope& scope, const Launch& launch, Kernels::Cached& kernel,
                                       Vendor* vendor) {
  return loader::per_process<optimize::HostAddresses>().known_to_have_escaped() ||
         for_each_parameter(launch, kernel, vendor, [&](const void* parameter, std::size_t bytes) {
           optimize::scan_parameter(scope.state.pool, scope.call.thread(), parameter, bytes);
         });
}

void record_addresses(Scope& scope, const Launch& launch, Kernels::Cached& kernel, Vendor* vendor) {
  record::LaunchAddresses addresses;
  const auto scan = [&](const void* data, std::size_t bytes) { addresses.scan(data, bytes); };
  if (for_each_parameter(launch, kernel, vendor, scan)) addresses.emit(scope.call);
}

void record_launch_in(Scope& scope, const Launch& launch, const StreamTarget& stream) {
  const bool is_captured = scope.was_captured(stream);
  Vendor* vendor = scope.state.gate.is_capturing() ? nullptr : scope.state.vendor();
  Kernels::Cached& kernel =
      scope.state.kernels.describe(scope.call.thread(), launch.function, vendor);
  if (!is_captured && record::keeps_timeline()) record_addresses(scope, launch, kernel, vendor);
  if (!is_captured)
    scope.call.launched(kernel.kernel.name, launch.shape, stream.device(), stream.id.handle,
                        &kernel.is_defined);
  // Fast mode scans from the start, since a kernel can store an address for a later one.
  if (stream.is_watched() || scope.debt != nullptr) {
    stream.submitted(scan_parameters(scope, launch, kernel, vendor) ? Work::kKernel
                                                                    : Work::kUnscannedKernel);
  }
}

}  // namespace

void record_launch(Scope& scope, const Launch& launch) {
  record_launch_in(scope, launch, scope.stream(launch.stream));
}

// A launch can run out of memory too, loading its code or growing its stacks.
[[gnu::flatten]] Status forward_launch(Scope& scope, const Launch& launch) {
  const StreamTarget stream = scope.stream(launch.stream);
  scope.queues_device_work_in(stream);
  Sample sample(scope, stream);
  sample.consider(record::kind_of_launch(launch.function, record::amount_of(launch.shape)),
                  Sample::Manner::kQueues);
  const Status status = scope.forward_reserving();
  if (status == kSuccess) record_launch_in(scope, launch, stream);
  return status;
}

Status launch(Scope& scope, Word function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
              unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
              Word stream, void** parameters, void** extra) {
  const record::LaunchShape shape{
      {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
  return forward_launch(scope, {function, shape, stream, parameters, extra});
}

Status launch_cooperative(Scope& scope, Word function, unsigned grid_x, unsigned grid_y,
                          unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                          unsigned shared_bytes, Word stream, void** parameters) {
  scope.call.add_flags(protocol::call_flags::kCooperative);
  return launch(scope, function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes,
                stream, parameters, nullptr);
}

Status launch_graph(Scope& scope, Word graph, Word stream) {
  const StreamTarget target = scope.stream(stream);
  Sample sample(scope, target);
  sample.consider(record::kind_of_launch(graph, 0), Sample::Manner::kQueuesGraph);
  const Status status = scope.forward_reserving();
  if (status != kSuccess) return status;
  record::note_late_writes_anywhere();
  if (scope.was_captured(target)) return status;
  scope.call.add_flags(protocol::call_flags::kGraph);
  scope.call.launched(nullptr, {}, target.device(), target.id.handle);
  target.submitted(Work::kHostWriter);
  return status;
}

Status get_function(Scope& scope, Out function, Word module, const char* name) {
  const Status status = scope.forward_reserving();
  if (status == kSuccess) {
    scope.state.kernels.define(*function, {&record::KernelName::intern(name), module, false});
  }
  return status;
}

Status get_kernel(Scope& scope, Out kernel, Word library, const char* name) {
  const Status status = scope.forward_reserving();
  if (status == kSuccess) {
    scope.state.kernels.define(*kernel, {&record::KernelName::intern(name), library, true});
  }
  return status;
}

Status get_function_of_kernel(Scope& scope, Out function, Word kernel) {
  const Status status = scope.forward_reserving();
  if (status != kSuccess) return status;
  if (const std::optional<Kernel> known = scope.state.kernels.find(kernel)) {
    scope.state.kernels.define(*function, {known->name, known->owner, false});
  }
  return status;
}

Status unload_code(Scope& scope, Word owner) {
  scope.state.kernels.unloaded(owner);
  return scope.forward();
}

}  // namespace gpuopt::gpu

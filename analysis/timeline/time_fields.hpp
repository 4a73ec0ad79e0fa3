#pragma once

// The stored name of each field of the time model.

#include "analysis/timeline/field_concepts.hpp"
#include "analysis/timeline/time_model.hpp"

namespace gpuopt::timeline {

void for_each_field(Is<HostTime> auto& x, auto&& field) {
  field("allocating_ns", x.allocating_ns);
  field("launching_ns", x.launching_ns);
  field("copying_ns", x.copying_ns);
  field("waiting_ns", x.waiting_ns);
}

void for_each_field(Is<DeviceTime> auto& x, auto&& field) {
  field("device", x.device);
  field("kernel_ns", x.kernel_ns);
  field("transfer_ns", x.transfer_ns);
  field("busy_ns", x.busy_ns);
  field("busy", x.busy);
  field("exact_kernel_ns", x.exact_kernel_ns);
  field("exact_transfer_ns", x.exact_transfer_ns);
  field("collective_ns", x.collective_ns);
  field("peer_ns", x.peer_ns);
  field("hidden_ns", x.hidden_ns);
}

void for_each_field(Is<KernelTime> auto& x, auto&& field) {
  field("kernel", x.kernel);
  field("graph", x.graph);
  field("samples", x.samples);
  field("device_ns", x.device_ns);
  field("exact_ns", x.exact_ns);
}

void for_each_field(Is<TransferTime> auto& x, auto&& field) {
  field("device", x.device);
  field("direction", x.direction);
  field("pageable", x.pageable);
  field("peer", x.peer);
  field("samples", x.samples);
  field("bytes", x.bytes);
  field("device_ns", x.device_ns);
}

void for_each_field(Is<StreamTime> auto& x, auto&& field) {
  field("device", x.device);
  field("is_default", x.is_default);
  field("kernels", x.kernels);
  field("transfers", x.transfers);
}

void for_each_field(Is<Slice> auto& x, auto&& field) {
  field("stream", x.stream);
  field("effect", x.effect);
  field("direction", x.direction);
  field("kernel", x.kernel);
  field("bytes", x.bytes);
  field("start_ns", x.start_ns);
  field("end_ns", x.end_ns);
}

void for_each_field(Is<MemoryBand> auto& x, auto&& field) {
  field("site", x.site);
  field("bytes", x.bytes);
}

void for_each_field(Is<Step> auto& x, auto&& field) {
  field("kernel", x.kernel);
  field("graph", x.graph);
  field("launches", x.launches);
  field("median_ns", x.median_ns);
}

void for_each_field(Is<Region> auto& x, auto&& field) {
  field("name", x.name);
  field("count", x.count);
  field("host_ns", x.host_ns);
  field("launches", x.launches);
  field("device_ns", x.device_ns);
}

void for_each_field(Is<Fault> auto& x, auto&& field) {
  field("rule", x.rule);
  field("count", x.count);
  field("bytes", x.bytes);
  field("time_ns", x.time_ns);
  field("handled", x.handled);
  field("settled", x.settled);
  field("sites", x.sites);
  field("kernels", x.kernels);
  field("regions", x.regions);
  field("replayed", x.replayed);
  field("low_saving_ns", x.low_saving_ns);
  field("high_saving_ns", x.high_saving_ns);
  field("peak_saving_bytes", x.peak_saving_bytes);
}

void for_each_field(Is<TimeModel> auto& x, auto&& field) {
  field("source", x.source);
  field("first_ns", x.first_ns);
  field("last_ns", x.last_ns);
  field("bucket_ns", x.bucket_ns);
  field("launches", x.launches);
  field("untimed_launches", x.untimed_launches);
  field("host", x.host);
  field("devices", x.devices);
  field("kernels", x.kernels);
  field("transfers", x.transfers);
  field("streams", x.streams);
  field("slices", x.slices);
  field("memory", x.memory);
  field("step", x.step);
  field("regions", x.regions);
  field("faults", x.faults);
}

}  // namespace gpuopt::timeline

#pragma once

// The stored name of each field that tells of a job's launch, sensors, alerts and baseline.

#include "analysis/timeline/field_concepts.hpp"
#include "analysis/timeline/job_model.hpp"

namespace gpuopt::protocol {

void for_each_field(timeline::Is<AlertLimits> auto& x, auto&& field) {
  field("utilisation", x.utilisation);
  field("utilisation_for_ns", x.utilisation_for_ns);
  field("memory", x.memory);
  field("millicelsius", x.millicelsius);
  field("power", x.power);
  field("communication", x.communication);
  field("straggler", x.straggler);
}

}  // namespace gpuopt::protocol

namespace gpuopt::timeline {

void for_each_field(Is<Launch> auto& x, auto&& field) {
  field("ranks", x.ranks);
  field("nodes", x.nodes);
  field("slurm_job", x.slurm_job);
  field("tasks", x.tasks);
  field("root_ranks", x.root_ranks);
}

void for_each_field(Is<Gauge> auto& x, auto&& field) {
  field("readings", x.readings);
  field("latest", x.latest);
}

void for_each_field(Is<SensorLog> auto& x, auto&& field) {
  field("host", x.host);
  field("uuid", x.uuid);
  field("pci_address", x.pci_address);
  field("name", x.name);
  field("span_ns", x.span_ns);
  field("utilisation", x.utilisation);
  field("lasting_utilisation", x.lasting_utilisation);
  field("memory_bytes", x.memory_bytes);
  field("memory_total_bytes", x.memory_total_bytes);
  field("core_mhz", x.core_mhz);
  field("memory_mhz", x.memory_mhz);
  field("millicelsius", x.millicelsius);
  field("milliwatts", x.milliwatts);
  field("millijoules", x.millijoules);
  field("throttled", x.throttled);
  field("throttle_reasons", x.throttle_reasons);
}

void for_each_field(Is<RunSummary> auto& x, auto&& field) {
  field("folder", x.folder);
  field("has_ended", x.has_ended);
  field("duration_ns", x.duration_ns);
  field("nodes", x.nodes);
  field("devices", x.devices);
  field("launches", x.launches);
  field("step_ns", x.step_ns);
  field("threads_per_device", x.threads_per_device);
  field("peak_bytes", x.peak_bytes);
  field("milliwatts", x.milliwatts);
  field("millijoules", x.millijoules);
}

}  // namespace gpuopt::timeline

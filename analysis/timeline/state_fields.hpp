#pragma once

// The stored name of each field of the model, for writing and for reading.

#include "analysis/timeline/cluster_fields.hpp"
#include "analysis/timeline/field_concepts.hpp"
#include "analysis/timeline/job_model.hpp"
#include "analysis/timeline/kernel_fields.hpp"
#include "analysis/timeline/time_fields.hpp"

namespace gpuopt::timeline {

template <typename T>
concept IsTally = requires(T tally) {
  tally.entries;
};

template <typename T>
concept IsTallyEntry = requires(T entry) {
  entry.count + sizeof entry.value;
};

void for_each_field(IsTally auto& x, auto&& field) {
  field("entries", x.entries);
  field("other", x.other);
}

void for_each_field(IsTallyEntry auto& x, auto&& field) {
  field("value", x.value);
  field("count", x.count);
}

void for_each_field(Is<Level> auto& x, auto&& field) {
  field("now", x.now);
  field("peak", x.peak);
}

void for_each_field(Is<CallTotal> auto& x, auto&& field) {
  field("count", x.count);
  field("errors", x.errors);
  field("host_ns", x.host_ns);
}

void for_each_field(Is<NamedCall> auto& x, auto&& field) {
  field("name", x.name);
  field("total", x.total);
}

void for_each_field(Is<DeviceState> auto& x, auto&& field) {
  field("api", x.api);
  field("name", x.name);
  field("uuid", x.uuid);
  field("total_bytes", x.total_bytes);
  field("shares_host_memory", x.shares_host_memory);
  field("live_bytes", x.live_bytes);
  field("own_bytes", x.own_bytes);
}

void for_each_field(Is<Identity> auto& x, auto&& field) {
  field("pid", x.pid);
  field("rank", x.rank);
  field("command", x.command);
  field("start_ns", x.start_ns);
  field("root", x.root);
  field("mode", x.mode);
  field("pool_enabled", x.pool_enabled);
  field("overlap_enabled", x.overlap_enabled);
  field("call_names", x.call_names);
  field("injected", x.injected);
}

void for_each_field(Is<Ending> auto& x, auto&& field) {
  field("kind", x.kind);
  field("exit_status", x.exit_status);
  field("reason", x.reason);
  field("signal", x.signal);
}

void for_each_field(Is<Spread> auto& x, auto&& field) {
  field("count", x.count);
  field("sum", x.sum);
  field("min", x.min);
  field("max", x.max);
}

void for_each_field(Is<Activity> auto& x, auto&& field) {
  field("count", x.count);
  field("host_ns", x.host_ns);
  field("first_ns", x.first_ns);
  field("last_ns", x.last_ns);
}

void for_each_field(Is<Frame> auto& x, auto&& field) {
  field("function", x.function);
  field("file", x.file);
  field("line", x.line);
  field("module", x.module);
  field("offset", x.offset);
}

void for_each_field(Is<Shape> auto& x, auto&& field) {
  field("grid", x.grid);
  field("block", x.block);
  field("shared_bytes", x.shared_bytes);
}

void for_each_field(Is<Kernel> auto& x, auto&& field) {
  field("symbol", x.symbol);
  field("name", x.name);
}

void for_each_field(Is<AllocationStats> auto& x, auto&& field) {
  field("site", x.site);
  field("kind", x.kind);
  field("calls", x.calls);
  field("bytes", x.bytes);
  field("sizes", x.sizes);
  field("pool_hits", x.pool_hits);
  field("lifetime_ns", x.lifetime_ns);
  field("freed_bytes", x.freed_bytes);
  field("free_host_ns", x.free_host_ns);
}

void for_each_field(Is<LaunchStats> auto& x, auto&& field) {
  field("kernel", x.kernel);
  field("graph", x.graph);
  field("calls", x.calls);
  field("shapes", x.shapes);
  field("sites", x.sites);
}

void for_each_field(Is<TransferStats> auto& x, auto&& field) {
  field("direction", x.direction);
  field("calls", x.calls);
  field("bytes", x.bytes);
  field("blocking", x.blocking);
  field("pageable", x.pageable);
  field("sites", x.sites);
}

void for_each_field(Is<Patterns> auto& x, auto&& field) {
  field("sites", x.sites);
  field("kernels", x.kernels);
  field("allocations", x.allocations);
  field("launches", x.launches);
  field("transfers", x.transfers);
  field("waits", x.waits);
  field("wait_sites", x.wait_sites);
  field("bad_records", x.bad_records);
}

void for_each_field(Is<Totals> auto& x, auto&& field) {
  field("counters", x.counters);
  field("calls", x.calls);
  field("device_bytes", x.device_bytes);
  field("pinned_bytes", x.pinned_bytes);
  field("cached_bytes", x.cached_bytes);
  field("devices", x.devices);
}

void for_each_field(Is<QueuedWork> auto& x, auto&& field) {
  field("launches", x.launches);
  field("transfers", x.transfers);
}

void for_each_field(Is<ProcessModel> auto& x, auto&& field) {
  field("id", x.id);
  field("identity", x.identity);
  field("ending", x.ending);
  field("end_ns", x.end_ns);
  field("wrote_checkpoint", x.wrote_checkpoint);
  field("totals", x.totals);
  field("patterns", x.patterns);
  field("kernel_facts", x.kernel_facts);
  field("time", x.time);
  field("queued", x.queued);
  field("events_written", x.events_written);
  field("events_dropped", x.events_dropped);
}

void for_each_field(Is<FileStamp> auto& x, auto&& field) {
  field("path", x.path);
  field("bytes", x.bytes);
  field("modified_ns", x.modified_ns);
}

void for_each_field(Is<SavedFile> auto& x, auto&& field) {
  field("path", x.path);
  field("writer", x.writer);
  field("started_ns", x.started_ns);
  field("finished_ns", x.finished_ns);
  field("launches_at_start", x.launches_at_start);
  field("bytes", x.bytes);
  field("step", x.step);
  field("atomic", x.atomic);
  field("epoch", x.epoch);
  field("format", x.format);
  field("check", x.check);
  field("evidence", x.evidence);
  field("doubt", x.doubt);
  field("files", x.files);
  field("ranks", x.ranks);
  field("expected_ranks", x.expected_ranks);
  field("doubt_with_all_ranks", x.doubt_with_all_ranks);
}

void for_each_field(Is<UnfinishedSave> auto& x, auto&& field) {
  field("path", x.path);
  field("started_ns", x.started_ns);
  field("overwrites", x.overwrites);
  field("interrupted", x.interrupted);
  field("staged", x.staged);
  field("kept_open", x.kept_open);
  field("lacks", x.lacks);
}

void for_each_field(Is<BrokenSave> auto& x, auto&& field) {
  field("path", x.path);
  field("fault", x.fault);
  field("is_ours", x.is_ours);
}

void for_each_field(Is<SaveTimes> auto& x, auto&& field) {
  field("started_ns", x.started_ns);
  field("finished_ns", x.finished_ns);
  field("step", x.step);
}

void for_each_field(Is<CheckpointState> auto& x, auto&& field) {
  field("last", x.last);
  field("unfinished", x.unfinished);
  field("any_seen", x.any_seen);
  field("broken", x.broken);
  field("candidate", x.candidate);
  field("patterns", x.patterns);
  field("recent", x.recent);
  field("overwrites_only_copy", x.overwrites_only_copy);
  field("free_bytes", x.free_bytes);
  field("records_lost_ns", x.records_lost_ns);
}

void for_each_field(Is<LivingProcess> auto& x, auto&& field) {
  field("pid", x.pid);
  field("start_ticks", x.start_ticks);
  field("rank", x.rank);
  field("role", x.role);
  field("handles_term", x.handles_term);
  field("is_preloaded", x.is_preloaded);
  field("command", x.command);
}

void for_each_field(Is<Census> auto& x, auto&& field) {
  field("pid_space", x.pid_space);
  field("socket", x.socket);
  field("folder", x.folder);
  field("watcher_pid", x.watcher_pid);
  field("first_ticks", x.first_ticks);
  field("processes", x.processes);
  field("readers", x.readers);
  field("watcher_ticks", x.watcher_ticks);
  field("holds_lock", x.holds_lock);
}

void for_each_field(Is<JobState> auto& x, auto&& field) {
  field("host", x.host);
  field("mode", x.mode);
  field("final", x.final);
  field("start_ns", x.start_ns);
  field("as_of_ns", x.as_of_ns);
  field("start_unix_ns", x.start_unix_ns);
  field("running", x.running);
  field("checkpoints", x.checkpoints);
  field("census", x.census);
  field("process_ids", x.process_ids);
  field("launch", x.launch);
  field("clock", x.clock);
  field("clock_offset_ns", x.clock_offset_ns);
  field("sensors", x.sensors);
  field("alert_limits", x.alert_limits);
  field("baseline", x.baseline);
}

void for_each_field(Is<SavedJob> auto& x, auto&& field) {
  field("state", x.state);
  field("processes", x.processes);
}

}  // namespace gpuopt::timeline

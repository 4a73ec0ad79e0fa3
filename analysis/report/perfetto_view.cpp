#include "analysis/report/perfetto_view.hpp"

#include <algorithm>

#include "analysis/cluster/node_folders.hpp"
#include "analysis/report/perfetto_calls.hpp"
#include "analysis/report/wording.hpp"

namespace gpuopt::report {
namespace {

using protocol::FileAction;
using Track = PerfettoWriter::Track;

constexpr std::size_t kMaxCommandBytes = 120;
// Nodes use the same pids, and the viewer joins tracks that have the same one.
constexpr std::uint32_t kPidsOfANode = 1U << 22U;

void move_to_first_clock(timeline::Event& event, std::int64_t offset_ns) {
  if (auto* call = std::get_if<timeline::CallEvent>(&event)) {
    call->start_ns = cluster::on_first_clock(call->start_ns, offset_ns);
  } else if (auto* file = std::get_if<timeline::FileEvent>(&event)) {
    file->opened_ns = cluster::on_first_clock(file->opened_ns, offset_ns);
    file->time_ns = cluster::on_first_clock(file->time_ns, offset_ns);
  }
}

class Export {
 public:
  Export(const std::string& folder, const timeline::JobState& job, const ByteSink& sink)
      : folder_(folder), job_(job), trace_(sink) {
    trace_.slice(notes_,
                 trace_.add_name("times are the host's; time on the device is not measured"),
                 job.start_ns, job.as_of_ns);
  }

  void note_incomplete(std::uint64_t time_ns, const std::string& reason) {
    trace_.argument(reason_, reason);
    trace_.instant(notes_, incomplete_, time_ns);
  }

  void add_checkpoints() {
    const timeline::CheckpointState& saves = job_.checkpoints;
    SliceRows rows(trace_, "checkpoints", 0);
    const auto saved = trace_.add_name("checkpoint");
    const auto step = trace_.add_key("step");
    for (const timeline::SaveTimes& save : saves.recent) {
      if (saves.last && saves.last->started_ns == save.started_ns) continue;
      if (save.step) trace_.argument(step, *save.step);
      rows.add(saved, save.started_ns, save.finished_ns);
    }
    if (const auto& last = saves.last) {
      if (last->step) trace_.argument(step, *last->step);
      trace_.argument(path_, last->path);
      rows.add(saved, last->started_ns, last->finished_ns);
    }
    if (const auto& open = saves.unfinished) {
      trace_.argument(path_, open->path);
      rows.add(trace_.add_name("unfinished checkpoint"), open->started_ns, job_.as_of_ns);
    }
  }

  void add_process(const timeline::ProcessModel& process) {
    const timeline::Identity& identity = process.identity;
    const std::string rank =
        identity.rank >= 0 ? "rank " + std::to_string(identity.rank) + ": " : "";
    const timeline::Node node =
        process.node < job_.nodes.size() ? job_.nodes[process.node] : timeline::Node();
    const auto pid = static_cast<std::int32_t>(
        (static_cast<std::uint32_t>(identity.pid) + process.node * kPidsOfANode) & INT32_MAX);
    const Track track =
        trace_.add_process(pid, (node.host.empty() ? "" : node.host + ", ") + rank +
                                    shortened(command_line(identity.command), kMaxCommandBytes));
    CallSlices calls(trace_, process, track);
    MemoryCounters memory(trace_, process, track);
    SliceRows files(trace_, "files written", track);
    const std::string who = "process " + std::to_string(identity.pid) + ": ";
    std::uint64_t seen = 0;
    std::uint64_t reached_ns = identity.start_ns;
    const auto add_event = [&](timeline::Event event) {
      ++seen;
      move_to_first_clock(event, node.clock_offset_ns);
      if (const auto* call = std::get_if<timeline::CallEvent>(&event)) {
        calls.add(*call);
        memory.add(*call);
        reached_ns = std::max(reached_ns, call->start_ns);
      } else {
        add_file(std::get<timeline::FileEvent>(event), files);
      }
    };
    const timeline::Recording recording(cluster::node_folder(folder_, node.name));
    recording.read_events(process.id - (std::uint64_t{process.node} << cluster::kLocalIdBits),
                          add_event, [&](const std::string& reason) {
                            memory.finish_stretch();
                            note_incomplete(reached_ns, who + reason);
                          });
    memory.finish_stretch();
    if (seen < process.events_written) {
      note_incomplete(job_.start_ns, who + "only " + number(seen) + " of " +
                                         counted(process.events_written, "event") + " are here");
    }
  }

  void finish() { trace_.flush(); }

 private:
  void add_file(const timeline::FileEvent& file, SliceRows& rows) {
    if (file.action == FileAction::kClosed &&
        (file.flags & protocol::file_flags::kUnchanged) == 0) {
      trace_.argument(path_, file.path);
      rows.add(write_, file.opened_ns, file.time_ns);
    } else if (file.action == FileAction::kRenamed) {
      trace_.argument(path_, file.new_path);
      rows.add(rename_, file.time_ns, file.time_ns);
    }
  }

  const std::string& folder_;
  const timeline::JobState& job_;
  PerfettoWriter trace_;
  const Track notes_ = trace_.add_track("gpuopt");
  const PerfettoWriter::Name incomplete_ = trace_.add_name("incomplete");
  const PerfettoWriter::Name write_ = trace_.add_name("write");
  const PerfettoWriter::Name rename_ = trace_.add_name("rename");
  const PerfettoWriter::Key reason_ = trace_.add_key("reason");
  const PerfettoWriter::Key path_ = trace_.add_key("path");
};

}  // namespace

void write_perfetto(const std::string& folder, const timeline::SavedJob& job,
                    const std::vector<std::string>& gaps, const ByteSink& sink) {
  Export trace(folder, job.state, sink);
  for (const std::string& gap : gaps) trace.note_incomplete(job.state.start_ns, gap);
  trace.add_checkpoints();
  for (const timeline::ProcessModel& process : job.processes) trace.add_process(process);
  trace.finish();
}

}  // namespace gpuopt::report

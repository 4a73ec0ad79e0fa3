#include "analysis/cluster/merge.hpp"

#include <algorithm>
#include <iterator>

namespace gpuopt::cluster {
namespace {

using timeline::JobState;
using timeline::LoadedJob;

// Moves one node's times to the first node's clock, and its ids to their place in the job.
class Adoption {
 public:
  Adoption(std::uint32_t node, std::int64_t offset_ns) : node_(node), offset_ns_(offset_ns) {}

  void adopt(timeline::ProcessModel& process) const {
    process.node = node_;
    renumber(process.id);
    shift(process.identity.start_ns, process.end_ns, process.time.first_ns, process.time.last_ns);
    for (timeline::Slice& slice : process.time.slices) shift(slice.start_ns, slice.end_ns);
    timeline::Patterns& patterns = process.patterns;
    shift(patterns.waits.first_ns, patterns.waits.last_ns);
    for (auto& row : patterns.allocations) shift(row.calls.first_ns, row.calls.last_ns);
    for (auto& row : patterns.launches) shift(row.calls.first_ns, row.calls.last_ns);
    for (auto& row : patterns.transfers) shift(row.calls.first_ns, row.calls.last_ns);
  }

  void adopt(JobState& state) const {
    timeline::CheckpointState& saves = state.checkpoints;
    shift(state.start_ns, state.as_of_ns, saves.records_lost_ns);
    if (saves.last) {
      shift(saves.last->started_ns, saves.last->finished_ns);
      renumber(saves.last->writer);
    }
    if (saves.unfinished) shift(saves.unfinished->started_ns);
    for (timeline::SaveTimes& save : saves.recent) shift(save.started_ns, save.finished_ns);
    for (std::uint64_t& id : state.process_ids) renumber(id);
    for (timeline::LivingProcess& process : state.census.processes) process.node = node_;
    for (timeline::LivingProcess& process : state.census.readers) process.node = node_;
  }

 private:
  // 0 means never, on any clock.
  void shift(auto&... times_ns) const {
    ((times_ns = times_ns != 0 ? on_first_clock(times_ns, offset_ns_) : 0), ...);
  }
  void renumber(std::uint64_t& id) const { id += std::uint64_t{node_} << kLocalIdBits; }

  std::uint32_t node_;
  std::int64_t offset_ns_;
};

void move_to_end(auto& items, auto& of) {
  std::ranges::move(items, std::back_inserter(of));
}

void add_state(JobState& node, JobState& job) {
  if (!node.process_ids.empty() && job.process_ids.empty()) job.mode = node.mode;
  if (node.start_ns != 0 && node.start_ns < job.start_ns) {
    job.start_unix_ns = timeline::minus_or_zero(job.start_unix_ns, job.start_ns - node.start_ns);
    job.start_ns = node.start_ns;
  }
  job.as_of_ns = std::max(job.as_of_ns, node.as_of_ns);
  job.final &= node.final;
  job.running |= node.running;
  job.launch.merge(node.launch);
  // Those that a node listed before it ended have gone.
  if (!node.final) {
    move_to_end(node.census.processes, job.census.processes);
    move_to_end(node.census.readers, job.census.readers);
  }
  move_to_end(node.process_ids, job.process_ids);
  move_to_end(node.sensors, job.sensors);
}

}  // namespace

std::uint64_t on_first_clock(std::uint64_t time_ns, std::int64_t clock_offset_ns) {
  const auto offset = static_cast<std::uint64_t>(clock_offset_ns);
  return clock_offset_ns > 0 && time_ns <= offset ? 1 : time_ns - offset;
}

LoadedJob merge_parts(std::vector<Part> parts) {
  if (parts.size() == 1) return std::move(parts.front().job);
  std::vector<timeline::Node> nodes;
  std::vector<const JobState*> states;
  for (Part& part : parts) {
    JobState& state = part.job.state;
    const Adoption adoption(static_cast<std::uint32_t>(nodes.size()), state.clock_offset_ns);
    adoption.adopt(state);
    for (timeline::ProcessModel& process : part.job.processes) adoption.adopt(process);
    nodes.push_back({part.name, state.host, state.final, part.is_quiet, state.clock_offset_ns});
    states.push_back(&state);
  }
  timeline::CheckpointState saves = merge_saves(states);
  LoadedJob job = std::move(parts.front().job);
  job.state.checkpoints = std::move(saves);
  job.state.nodes = std::move(nodes);
  if (job.state.final) job.state.census.processes = job.state.census.readers = {};
  for (auto part = std::next(parts.begin()); part != parts.end(); ++part) {
    add_state(part->job.state, job.state);
    move_to_end(part->job.processes, job.processes);
    move_to_end(part->job.damage, job.damage);
    job.lacks_processes |= part->job.lacks_processes;
  }
  return job;
}

}  // namespace gpuopt::cluster

// Each node has judged the files that its own processes wrote. The job's checkpoint is good only
// when all nodes that save agree on which one it is.

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "analysis/checkpoint/rhythm.hpp"
#include "analysis/cluster/merge.hpp"
#include "analysis/timeline/clock.hpp"

namespace gpuopt::cluster {
namespace {

using timeline::CheckpointState;
using timeline::JobState;
using timeline::SavedFile;
using timeline::SaveTimes;
using Nodes = std::vector<const JobState*>;

// The clocks are matched to about a second, so times cannot tell saves apart that are closer.
constexpr double kShortestIntervalS = 4;
constexpr double kFirstSaveSpreadS = 60;

SaveTimes times_of(const SavedFile& save) {
  return {save.started_ns, save.finished_ns, save.step};
}

// How far apart two nodes may begin the same save.
double tolerance_s(const Nodes& savers) {
  std::optional<double> shortest;
  for (const JobState* node : savers) {
    const std::optional<double> interval = checkpoint::rhythm_of(node->checkpoints, 0).interval_s;
    if (interval) shortest = std::min(*interval, shortest.value_or(*interval));
  }
  if (!shortest) return kFirstSaveSpreadS;
  return *shortest < kShortestIntervalS ? -1 : *shortest / 4;
}

bool is_same_save(const SaveTimes& one, const SaveTimes& other, double tolerance) {
  if (one.step && other.step) return one.step == other.step;
  const auto [earlier, later] = std::minmax(one.started_ns, other.started_ns);
  return timeline::to_seconds(later - earlier) <= tolerance;
}

void add_hazards(const CheckpointState& node, CheckpointState& job) {
  const auto harm = [](const timeline::UnfinishedSave& save) {
    return std::tuple(!save.staged, !save.kept_open, save.overwrites, !save.interrupted);
  };
  if (node.unfinished && (!job.unfinished || harm(*node.unfinished) > harm(*job.unfinished)))
    job.unfinished = node.unfinished;
  if (!job.broken) job.broken = node.broken;
  if (job.candidate.empty()) job.candidate = node.candidate;
  if (job.patterns.empty()) job.patterns = node.patterns;
  if (node.recent.size() > job.recent.size()) job.recent = node.recent;
  if (node.free_bytes && (!job.free_bytes || node.free_bytes < job.free_bytes))
    job.free_bytes = node.free_bytes;
  job.any_seen |= node.any_seen;
  job.overwrites_only_copy |= node.overwrites_only_copy;
  job.records_lost_ns = std::max(job.records_lost_ns, node.records_lost_ns);
}

// Every node that wrote into a folder lists all of its files.
SavedFile joined(const std::vector<const SavedFile*>& parts) {
  SavedFile whole = *parts.front();
  whole.doubt.clear();
  whole.ranks = 0;
  whole.files.clear();
  for (const SavedFile* part : parts) {
    if (part->started_ns < whole.started_ns) {
      std::tie(whole.started_ns, whole.writer, whole.launches_at_start) =
          std::tie(part->started_ns, part->writer, part->launches_at_start);
    }
    whole.finished_ns = std::max(whole.finished_ns, part->finished_ns);
    whole.atomic &= part->atomic;
    if (!whole.step) whole.step = part->step;
    if (part->check != "structure" && whole.check != "none")
      std::tie(whole.check, whole.evidence) = std::tie(part->check, part->evidence);
    const std::string& doubt = part->expected_ranks != 0 ? part->doubt_with_all_ranks : part->doubt;
    if (whole.doubt.empty()) whole.doubt = doubt;
    whole.ranks += part->ranks;
    whole.expected_ranks = std::max(whole.expected_ranks, part->expected_ranks);
    whole.files.insert(whole.files.end(), part->files.begin(), part->files.end());
  }
  if (whole.ranks < whole.expected_ranks) whole.doubt = whole.doubt_about_ranks();
  const auto key = [](const timeline::FileStamp& file) { return std::tie(file.path, file.bytes); };
  std::ranges::sort(whole.files, {}, key);
  const auto is_same = [&](const auto& one, const auto& other) { return key(one) == key(other); };
  whole.files.erase(std::unique(whole.files.begin(), whole.files.end(), is_same),
                    whole.files.end());
  if (!whole.files.empty()) whole.bytes = 0;
  for (const timeline::FileStamp& file : whole.files) whole.bytes += file.bytes;
  return whole;
}

// One node's last save is older than another's.
void note_lag(const JobState& behind, const JobState& ahead, const SavedFile& older,
              const SavedFile& newer, double tolerance, CheckpointState& job) {
  job.last = older;
  job.last->doubt = fmt::format("the last saves on {} and {} cannot be shown to be the same one",
                                behind.host, ahead.host);
  const bool saved_together = std::ranges::any_of(ahead.checkpoints.recent, [&](const auto& save) {
    return is_same_save(save, times_of(older), tolerance);
  });
  if (!saved_together || (job.unfinished && !job.unfinished->staged)) return;
  job.unfinished = {.path = newer.path,
                    .started_ns = newer.started_ns,
                    .overwrites = ahead.checkpoints.overwrites_only_copy,
                    .interrupted = behind.final,
                    .lacks = behind.host + " has not written its part"};
}

}  // namespace

CheckpointState merge_saves(const Nodes& nodes) {
  CheckpointState job;
  Nodes savers;
  std::vector<const SavedFile*> parts;
  for (const JobState* node : nodes) {
    const CheckpointState& saves = node->checkpoints;
    add_hazards(saves, job);
    if (saves.last) parts.push_back(&*saves.last);
    if (saves.last || saves.any_seen) savers.push_back(node);
  }
  // Without one node's part, there is no checkpoint.
  if (parts.empty() || parts.size() < savers.size()) return job;
  const double tolerance = tolerance_s(savers);
  for (std::size_t one = 0; one < parts.size(); ++one) {
    for (std::size_t other = 0; other < one; ++other) {
      if (parts[one]->epoch == parts[other]->epoch || !parts[one]->epoch || !parts[other]->epoch) {
        if (is_same_save(times_of(*parts[one]), times_of(*parts[other]), tolerance)) continue;
      }
      const bool is_older = parts[one]->step && parts[other]->step
                                ? parts[one]->step < parts[other]->step
                                : parts[one]->started_ns < parts[other]->started_ns;
      const auto [behind, ahead] = is_older ? std::pair(one, other) : std::pair(other, one);
      note_lag(*savers[behind], *savers[ahead], *parts[behind], *parts[ahead], tolerance, job);
      return job;
    }
  }
  job.last = joined(parts);
  return job;
}

}  // namespace gpuopt::cluster

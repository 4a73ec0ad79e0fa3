#include "analysis/checkpoint/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/timeline/names.hpp"

namespace gpuopt::checkpoint {
namespace {

using timeline::CheckpointState;
using timeline::file_name;
using timeline::JobView;
using timeline::ProcessModel;

bool is_unseen(const ProcessModel* process) {
  return process->ending.kind == timeline::EndKind::kUnseen || !process->ending.reason.empty() ||
         process->identity.injected;
}

bool names_an_object_store(const ProcessModel* process) {
  return std::ranges::any_of(process->identity.command, [](const std::string& word) {
    constexpr const char* kSchemes[] = {"s3://", "gs://", "gcs://", "az://", "abfs://", "hdfs://"};
    return std::ranges::any_of(kSchemes,
                               [&](auto scheme) { return word.find(scheme) != word.npos; });
  });
}

// Since the moment after which a missed event would matter.
bool lost_records(const JobView& job) {
  const CheckpointState& saves = job.state.checkpoints;
  if (saves.last) return saves.records_lost_ns > saves.last->started_ns;
  return std::ranges::any_of(job.processes,
                             [](auto* process) { return process->lost_records() != 0; });
}

// Empty when all of the job's nodes have been heard.
std::string unheard_nodes(const timeline::JobState& job) {
  const auto quiet = std::ranges::find_if(job.nodes, &timeline::Node::is_quiet);
  if (quiet != job.nodes.end()) {
    const auto others = std::ranges::count_if(job.nodes, &timeline::Node::is_quiet) - 1;
    return fmt::format("{}{} gone quiet, and a save may have begun there", quiet->host,
                       others == 0 ? " has" : fmt::format(" and {} more have", others));
  }
  const std::size_t seen = std::max<std::size_t>(job.nodes.size(), 1);
  if (seen >= job.launch.nodes) return {};
  return fmt::format(
      "only {} of the job's nodes {} written to its folder; GPUOPT_OUT must be on a file system "
      "that all of them share",
      seen, seen == 1 ? "has" : "have");
}

Judgement without_checkpoint(const JobView& job) {
  const CheckpointState& saves = job.state.checkpoints;
  if (saves.any_seen) return {Verdict::kUnsafe, "the checkpoints that were saved have since gone"};
  if (!saves.candidate.empty() && !saves.patterns.empty()) {
    return {Verdict::kUnsafe,
            fmt::format("no checkpoint was seen: the job wrote {}, but nothing that matches {}",
                        saves.candidate, saves.patterns)};
  }
  if (!saves.candidate.empty()) {
    return {Verdict::kUnknown,
            fmt::format("no checkpoint was recognised; {} may be one, or other output",
                        file_name(saves.candidate)),
            true};
  }
  if (std::ranges::any_of(job.processes, is_unseen)) {
    return {Verdict::kUnknown, "no checkpoint was seen, but gpuopt cannot see into every process"};
  }
  if (saves.patterns.empty() && std::ranges::any_of(job.processes, names_an_object_store)) {
    return {Verdict::kUnknown, "no checkpoint was seen, but the job may save to an object store"};
  }
  return {Verdict::kUnsafe, "no checkpoint was seen in any file that this job wrote"};
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  return verdict == Verdict::kSafe ? "safe" : verdict == Verdict::kUnsafe ? "unsafe" : "unknown";
}

bool nothing_was_seen(const JobView& job) {
  return !job.processes.empty() && std::ranges::all_of(job.processes, is_unseen);
}

bool holds_separate_programs(const JobView& job) {
  std::map<std::int32_t, std::uint32_t> nodes_by_rank;
  std::set<std::uint32_t> nodes_with_ranks;
  for (const ProcessModel* process : job.processes) {
    const timeline::Identity& identity = process->identity;
    if (identity.root || identity.rank < 0) continue;
    nodes_with_ranks.insert(process->node);
    if (process->running() &&
        nodes_by_rank.try_emplace(identity.rank, process->node).first->second != process->node) {
      return true;
    }
  }
  // Each node may have a launcher without a rank. It is known by its ranks, or by what they are
  // told, since some neither use a GPU nor save.
  std::set<std::pair<std::int32_t, std::uint32_t>> roots;
  return std::ranges::any_of(job.processes, [&](const ProcessModel* process) {
    const std::int32_t rank = process->identity.rank;
    const bool is_launcher =
        rank < 0 && (job.state.launch.nodes > 1 || nodes_with_ranks.contains(process->node));
    return process->identity.root && process->running() &&
           !roots.emplace(rank, is_launcher ? process->node + 1 : 0).second;
  });
}

std::string effect_of_kill(const timeline::UnfinishedSave& save) {
  if (save.staged) return "leaves a temporary file, which no resume reads";
  if (save.kept_open) return "may leave it unreadable, or half old and half new";
  if (save.overwrites) return "leaves it partial, and what it held before is gone";
  return "leaves it partial, and a resume that takes the newest save fails on it";
}

Judgement judge_kill(const JobView& job) {
  const CheckpointState& saves = job.state.checkpoints;
  const auto& open = saves.unfinished;
  if (nothing_was_seen(job)) return {Verdict::kUnknown, "gpuopt cannot see into the program"};
  if (open && !open->lacks.empty()) {
    return {Verdict::kUnsafe,
            fmt::format("the save to {} {}: {}", file_name(open->path),
                        open->interrupted ? "was cut short" : "is not complete", open->lacks)};
  }
  if (open && !open->staged && !open->kept_open) {
    return {Verdict::kUnsafe,
            open->interrupted ? fmt::format("the save to {} was cut short", file_name(open->path))
                              : fmt::format("a save to {} is in progress; a kill {}",
                                            file_name(open->path), effect_of_kill(*open))};
  }
  if (const auto& broken = saves.broken) {
    return {Verdict::kUnsafe,
            fmt::format("{} is damaged{}: {}", file_name(broken->path),
                        saves.last ? ", and a resume may take it" : "", broken->fault)};
  }
  if (open && open->kept_open) {
    return {Verdict::kUnknown,
            fmt::format("{} {} open for writing, and may be kept so between saves",
                        file_name(open->path), open->interrupted ? "was" : "is"),
            true};
  }
  if (std::string unheard = unheard_nodes(job.state); !unheard.empty())
    return {Verdict::kUnknown, std::move(unheard)};
  if (holds_separate_programs(job)) {
    return {Verdict::kUnknown,
            "separately started programs share this job's name, and one's save says nothing of "
            "another; give each its own --job"};
  }
  if (lost_records(job))
    return {Verdict::kUnknown, "records were lost, so a save may have been missed"};
  if (!saves.last) return without_checkpoint(job);
  const timeline::SavedFile& last = *saves.last;
  if (!last.doubt.empty()) {
    const bool is_unsure_what_it_is = last.check == "none" || last.doubt.ends_with("other output");
    return {Verdict::kUnknown, last.doubt, saves.patterns.empty() && is_unsure_what_it_is};
  }
  return {Verdict::kSafe, last.check == "structure"
                              ? fmt::format("{} passed the check for its format, {}",
                                            file_name(last.path), last.format)
                              : fmt::format("{} looks whole, on weak evidence: {}",
                                            file_name(last.path), last.evidence)};
}

}  // namespace gpuopt::checkpoint

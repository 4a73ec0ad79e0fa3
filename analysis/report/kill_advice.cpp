#include <fmt/format.h>

#include "analysis/report/kill_wording.hpp"
#include "analysis/report/wording.hpp"

namespace gpuopt::report {
namespace {

using checkpoint::Verdict;

constexpr double kCostlyShare = 0.1;

}  // namespace

std::vector<Warning> warnings_of(const Report& report) {
  const checkpoint::KillImpact& impact = report.kill_impact;
  const timeline::CheckpointState& saves = impact.saves;
  const checkpoint::Rhythm& rhythm = impact.rhythm;
  std::vector<Warning> warnings;
  if (const auto& left = impact.time_left_s) {
    // A save that is late may take another whole interval.
    const std::optional<double> wait_s = rhythm.next ? rhythm.next->high_s : rhythm.interval_s;
    if (wait_s > left) {
      warnings.push_back(
          {"time-limit",
           fmt::format("the time limit falls in {}, and the next save may not be complete by then",
                       rough_duration(*left))});
    }
  }
  if (saves.overwrites_only_copy) {
    warnings.push_back({"overwrites-only-copy",
                        "the job overwrites its only copy, so a kill during a save loses "
                        "everything; write to another name, then rename it"});
  }
  const bool is_cut_short = saves.unfinished && saves.unfinished->interrupted &&
                            !saves.unfinished->staged && !saves.unfinished->kept_open;
  if (saves.last && (saves.broken || is_cut_short)) {
    warnings.push_back(
        {"partial-save",
         fmt::format("{} is partial, and will break a resume that takes the newest save",
                     saves.broken ? saves.broken->path : saves.unfinished->path)});
  }
  if (rhythm.overdue && rhythm.interval_s) {
    warnings.push_back({"overdue", fmt::format("a save is overdue: they used to come every {}",
                                               duration(*rhythm.interval_s))});
  }
  // A save in place first frees the room that it needs.
  if (saves.last && saves.free_bytes && !saves.overwrites_only_copy &&
      *saves.free_bytes < saves.last->bytes) {
    warnings.push_back(
        {"disk-full", fmt::format("the disk has {} free, and the next save needs about {}",
                                  bytes(*saves.free_bytes), bytes(saves.last->bytes))});
  }
  if (rhythm.saving_share > kCostlyShare) {
    warnings.push_back({"slow-saves", fmt::format("saves are under way for {:.0f}% of the time",
                                                  100 * rhythm.saving_share.value_or(0))});
  }
  return warnings;
}

std::string advice_on(const Report& report) {
  const checkpoint::KillImpact& impact = report.kill_impact;
  const timeline::CheckpointState& saves = impact.saves;
  const auto& next = impact.rhythm.next;
  if (impact.naming_would_help) {
    return "if that is the job's checkpoint, name it with GPUOPT_CHECKPOINT when you start the job";
  }
  const bool is_saving = saves.unfinished && !saves.unfinished->interrupted;
  if (impact.verdict == Verdict::kUnsafe && saves.last && !is_saving) {
    return fmt::format("remove the partial save, or resume from {} by name", saves.last->path);
  }
  if (!report.running || !impact.work_at_risk_s) return {};
  const char* const awaited = is_saving ? "this save to end" : "the next save";
  // A wait is worth it when it keeps more work than it takes time.
  if (impact.verdict == Verdict::kSafe && !(next && next->likely_s < *impact.work_at_risk_s)) {
    return is_saving ? "wait for this save to end, or lose only the work at risk"
                     : "a kill now loses only the work at risk";
  }
  if (!next) return fmt::format("wait for {}: gpuopt kill --after-checkpoint does that", awaited);
  return fmt::format("wait about {} for {}: gpuopt kill --after-checkpoint does that",
                     rough_duration(next->likely_s), awaited);
}

}  // namespace gpuopt::report

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/report/wording.hpp"
#include "launcher/command/job_status.hpp"
#include "launcher/doctor/doctor.hpp"

namespace gpuopt::doctor {
namespace {

using report::counted;
using report::Report;

constexpr std::size_t kMostNamed = 8;

std::string some_of(std::vector<std::string> names) {
  const std::size_t more = timeline::minus_or_zero(names.size(), kMostNamed);
  names.resize(names.size() - more);
  return fmt::format("{}{}", fmt::join(names, ", "),
                     more != 0 ? fmt::format(" and {} more", more) : "");
}

Check check_watchers(const command::JobStatus& job) {
  const Report& report = job.report;
  std::vector<std::string> quiet;
  for (const timeline::Node& node : report.nodes) {
    if (node.is_quiet || (report.nodes.size() == 1 && !node.final && !job.is_live()))
      quiet.push_back(node.host);
  }
  if (!quiet.empty()) {
    return {"watchers", State::kFault, "no word from " + some_of(quiet),
            "see gpuopt.log in that node's folder; the job itself runs on without its watcher"};
  }
  if (report.nodes.size() < report.launch.nodes) {
    return {"watchers", State::kFault,
            fmt::format("on {} of at least {} nodes", report.nodes.size(), report.launch.nodes),
            "start every node's ranks under gpuopt-run, with GPUOPT_OUT on a shared file system"};
  }
  return {"watchers", State::kFound, "on " + counted(report.nodes.size(), "node")};
}

// A process that runs can be judged by its environment; one that has ended, only by its traces.
Check check_ranks(const Report& report) {
  std::set<std::int32_t> hooked;
  std::set<std::int32_t> unhooked;
  for (const report::Process& process : report.processes) {
    const bool is_unseen = process.ending.kind == timeline::EndKind::kUnseen;
    (is_unseen ? unhooked : hooked).insert(process.identity.rank);
  }
  const auto has_records = [&](const timeline::LivingProcess& living) {
    return std::ranges::any_of(report.processes, [&](const report::Process& process) {
      return process.calls != 0 && process.identity.rank == living.rank;
    });
  };
  for (const timeline::LivingProcess& process : report.kill_impact.census.processes) {
    if (!process.is_preloaded) continue;
    (*process.is_preloaded || has_records(process) ? hooked : unhooked).insert(process.rank);
  }
  const char* advice =
      "start each rank under gpuopt-run. srun --export=NONE, env -i and containers drop "
      "LD_PRELOAD, "
      "and a static or setuid program ignores it";
  if (report.launch.ranks == 0) {
    return unhooked.empty() ? Check{"ranks", State::kFound, "it has none; its processes are hooked"}
                            : Check{"ranks", State::kFault, "a process is not hooked", advice};
  }
  std::vector<std::string> missing;
  for (std::int32_t rank = 0; std::cmp_less(rank, std::min(report.launch.ranks, 1U << 20U));
       ++rank) {
    if (!hooked.contains(rank) || unhooked.contains(rank)) missing.push_back(std::to_string(rank));
  }
  if (missing.empty())
    return {"ranks", State::kFound, fmt::format("all {} are hooked", report.launch.ranks)};
  return {"ranks", State::kFault,
          fmt::format("of {}, these were not seen to be hooked: {}", report.launch.ranks,
                      some_of(missing)),
          advice};
}

Check check_calls(const Report& report) {
  const std::uint64_t unwrapped = report.counter(protocol::Counter::kUnwrapped);
  if (report.all_calls.count == 0) {
    return {"GPU calls", State::kAbsent, "none was seen",
            "the job may not have reached them, or uses an API that gpuopt does not follow"};
  }
  if (const std::uint64_t lost = report.counter(protocol::Counter::kLostRecords); lost != 0) {
    return {"GPU calls", State::kFault, counted(lost, "record") + " lost",
            "the watcher fell behind; leave it part of a core"};
  }
  return {"GPU calls", State::kFound,
          fmt::format("{}; {} passed on unwatched", report::number(report.all_calls.count),
                      counted(unwrapped, "entry point"))};
}

Check check_checkpoints(const Report& report) {
  if (const auto& last = report.kill_impact.saves.last)
    return {"checkpoint", State::kFound, last->path};
  return {"checkpoint", State::kAbsent, report.kill_impact.reason,
          "if the job does save, name its files with GPUOPT_CHECKPOINT"};
}

}  // namespace

std::vector<Check> check_job(const std::string& job) {
  const command::JobStatus status = command::find_status_to_show(job);
  return {check_watchers(status), check_ranks(status.report), check_calls(status.report),
          check_checkpoints(status.report)};
}

}  // namespace gpuopt::doctor

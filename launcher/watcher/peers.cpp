#include "launcher/watcher/peers.hpp"

#include <algorithm>
#include <utility>

#include "analysis/cluster/node_folders.hpp"
#include "analysis/report/saved_job.hpp"
#include "analysis/report/views.hpp"
#include "analysis/timeline/clock.hpp"
#include "analysis/timeline/file_io.hpp"
#include "analysis/timeline/proc_files.hpp"
#include "launcher/nodes/liveness.hpp"

namespace gpuopt::watcher {
namespace {

using timeline::now_ns;

constexpr std::uint64_t kMergePeriodNs = 2'000'000'000;
constexpr std::uint64_t kMergeDutyCycle = 20;
// Out of step with the first node's writes, so that some look comes just after one.
constexpr std::uint64_t kObservationPeriodNs = 1'130'000'000;
// Only so many count, because clocks drift. After that many, the looks grow rarer.
constexpr std::size_t kObservations = 30;
constexpr std::uint64_t kLaterObservationPeriodNs = 7'130'000'000;

// Nothing when the folder fails; each node has then warned of its own part.
std::optional<report::Report> write_merged_report(const std::string& folder, bool is_retry) {
  try {
    report::Report report = report::build_saved_report(cluster::load_job(folder));
    const std::string page = report::render_html(report);
    const std::string json = report::render_json(report);
    const auto all_have_ended = [&] {
      return std::ranges::all_of(cluster::node_names(folder), [&](const std::string& name) {
        const auto state = cluster::state_of_node(cluster::node_folder(folder, name));
        return state && state->final;
      });
    };
    timeline::publish_file(folder + "/report.html", page);
    timeline::publish_file(folder + "/report.json", json);
    // The last node may have completed the report while this one was made.
    return !report.final && !is_retry && all_have_ended() ? write_merged_report(folder, true)
                                                          : report;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

}  // namespace

void Peers::look_for_them() {
  exist_ =
      exist_ || (!folder_.path().empty() && cluster::node_names(folder_.job_path()).size() > 1);
}

// Each look is late by however long ago the state was written, so the least is the best.
std::int64_t Peers::clock_offset_ns() const {
  return offsets_ns_.empty() ? 0 : std::ranges::min(offsets_ns_);
}

bool Peers::is_first_that_runs() const {
  for (const std::string& name : cluster::node_names(folder_.job_path())) {
    if (name == folder_.node_name()) break;
    if (!nodes::watcher_is_done(cluster::node_folder(folder_.job_path(), name))) return false;
  }
  return true;
}

void Peers::observe_first_node() {
  if (folder_.node_name().empty()) return;
  next_observation_ns_ =
      now_ns() +
      (offsets_ns_.size() < kObservations ? kObservationPeriodNs : kLaterObservationPeriodNs);
  reports_ = reports_ || is_first_that_runs();
  const std::optional<timeline::JobState> first = cluster::state_of_node(folder_.job_path());
  if (!first || first->clock == timeline::own_clock()) return;
  const bool is_news = std::exchange(first_node_ns_, first->as_of_ns) != first->as_of_ns;
  if (!offsets_ns_.empty() && !(is_news && first->running)) return;
  offsets_ns_.push_back(static_cast<std::int64_t>(now_ns() - first->as_of_ns));
  if (offsets_ns_.size() > kObservations) offsets_ns_.pop_front();
}

void Peers::advance() {
  if (!exist_) return;
  const std::uint64_t now = now_ns();
  if (now >= next_observation_ns_) observe_first_node();
  if (merging_.valid()) {
    if (merging_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
    merged_ = merging_.get();
    next_merge_ns_ = now + std::max(kMergePeriodNs, (now - merge_began_ns_) * kMergeDutyCycle);
  }
  if (!reports_ || now < next_merge_ns_) return;
  merge_began_ns_ = now;
  try {
    merging_ = std::async(std::launch::async, write_merged_report, folder_.job_path(), false);
  } catch (const std::system_error&) {
    next_merge_ns_ = now + kMergePeriodNs;
  }
}

// Every node writes its state before it reads the others', so at least one finds all final.
std::string Peers::finish() {
  if (merging_.valid()) merging_.wait();
  const std::string& job = folder_.job_path();
  const std::vector<std::string> names = cluster::node_names(job);
  const bool others_run = std::ranges::any_of(names, [&](const std::string& name) {
    return name != folder_.node_name() && !nodes::watcher_is_done(cluster::node_folder(job, name));
  });
  if (others_run) return {};
  const std::optional<report::Report> report = write_merged_report(job, false);
  if (!report || nodes::awaits_ranks(report->launch)) return {};
  folder_.claim().release();
  const bool is_chosen = timeline::make_new_folder(job + "/.summarised") || errno != EEXIST;
  return is_chosen ? report::render_summary(*report, job + "/report.json") : "";
}

}  // namespace gpuopt::watcher

#include "analysis/report/saved_job.hpp"

#include "analysis/cluster/node_folders.hpp"
#include "analysis/report/perfetto_view.hpp"
#include "analysis/report/views.hpp"
#include "analysis/timeline/names.hpp"

namespace gpuopt::report {
namespace {

using checkpoint::Verdict;

void doubt_kill_impact(const timeline::LoadedJob& job, checkpoint::KillImpact& impact) {
  if (job.lacks_job_state) impact = {};
  if (job.lacks_processes) {
    // These are sums over the processes, and too small a one would make a kill look cheap.
    impact.gpu_hours_at_risk.reset();
    impact.launches_at_risk.reset();
    impact.queued.reset();
    impact.memory.clear();
  }
  // A partial save is known from the job's state alone.
  if (impact.verdict == Verdict::kUnsafe && (impact.saves.unfinished || impact.saves.broken))
    return;
  static_cast<checkpoint::Judgement&>(impact) = {
      Verdict::kUnknown, "the recording is not whole: " + job.damage.front()};
}

Report report_on(const timeline::LoadedJob& job, bool watcher_is_gone) {
  Report report = build_saved_report(job);
  if (watcher_is_gone && !report.nodes.front().final && !job.lacks_job_state) {
    report.gaps.insert(report.gaps.begin(),
                       "the watcher died; this is the job as it was last recorded");
  }
  return report;
}

}  // namespace

Report build_saved_report(const timeline::LoadedJob& job) {
  Report report = build_report(job.view());
  if (job.damage.empty()) return report;
  report.gaps.insert(report.gaps.begin(), job.damage.begin(), job.damage.end());
  report.lacks_processes = job.lacks_processes;
  report.lacks_checkpoints = job.lacks_job_state;
  if (!report.has_totals()) report.counters.clear();
  doubt_kill_impact(job, report.kill_impact);
  return report;
}

timeline::RunSummary summarise_saved_job(const std::string& folder) {
  const timeline::LoadedJob job = cluster::load_job(folder);
  if (job.lacks_processes || job.lacks_job_state)
    throw std::runtime_error("the baseline is not whole: " + job.damage.front());
  timeline::RunSummary run = timeline::summarise(job.view());
  run.folder = timeline::valid_utf8(folder);
  return run;
}

std::string render_saved_job(const std::string& folder, Format format, bool watcher_is_gone,
                             Colour colour, const Explanation& explanation,
                             const Baseline& baseline) {
  timeline::LoadedJob job = cluster::load_job(folder);
  if (baseline.run) job.state.baseline = baseline.run;
  job.state.scaling = baseline.scaling;
  Report report = report_on(job, watcher_is_gone);
  report.explanation = explanation;
  if (format == Format::kJson) return render_json(report);
  return format == Format::kHtml ? render_html(report) : render_text(report, colour);
}

void write_saved_trace(const std::string& folder, bool watcher_is_gone, const ByteSink& sink) {
  const timeline::LoadedJob job = cluster::load_job(folder);
  write_perfetto(folder, job, report_on(job, watcher_is_gone).gaps, sink);
}

}  // namespace gpuopt::report

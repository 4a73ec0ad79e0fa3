#include "launcher/command/kill.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "analysis/report/kill_wording.hpp"
#include "analysis/report/wording.hpp"
#include "analysis/timeline/clock.hpp"
#include "launcher/command/find_job.hpp"
#include "launcher/command/output.hpp"
#include "launcher/command/shutdown.hpp"
#include "launcher/command/slurm.hpp"

namespace gpuopt::command {
namespace {

using checkpoint::Verdict;
using timeline::LivingProcess;
using timeline::now_ns;
using Processes = JobControl::Processes;

constexpr std::chrono::milliseconds kShortPollPeriod{2};

class Kill {
 public:
  explicit Kill(const KillOptions& options) : options_(options), job_(find_status(options.job)) {}

  int run() {
    if (!job_.status().report.running) throw std::runtime_error("the job has already ended");
    if (!job_.status().is_here && (job_.status().folder.empty() || job_.find_processes().empty())) {
      throw std::runtime_error(
          "the job runs on " + job_.status().report.host +
          ", or in a container there, and no watcher answers; run gpuopt kill in that place");
    }
    if (job_.status().is_here && job_.find_processes().empty() && !job_.foreign_processes().empty())
      throw std::runtime_error("the job is another user's; end it as that user");
    if (impact().holds_separate_programs && slurm_job_.empty() && names_a_pid(options_.job)) {
      throw std::runtime_error(
          "separately started programs share this job; to end them all, name its folder, " +
          job_.status().folder);
    }
    if (options_.dry_run) return rehearse();
    if (options_.after_checkpoint) warn_of_time_limit();
    while (!terminate_if_allowed()) {
      if (job_.find_processes().empty() && !job_.is_cut_off())
        return conclude("the job ended by itself");
      if (!options_.after_checkpoint || job_.status().contact == Contact::kGone) return refuse();
      if (!await_chance()) {
        progress_.say("timed out before a new checkpoint was complete; nothing was killed");
        return kTimedOut;
      }
    }
    if (!shutdown_.await_end(deadline_ns(), progress_)) return kTimedOut;
    return conclude(shutdown_.was_escalated() ? "the job was ended by SIGKILL"
                                              : "the job has ended");
  }

 private:
  const checkpoint::KillImpact& impact() const { return job_.status().impact(); }

  std::uint64_t deadline_ns() const {
    return started_ns_ +
           std::min(options_.timeout_ns.value_or(UINT64_MAX), UINT64_MAX - started_ns_);
  }

  void warn_of_time_limit() {
    report::Report report = job_.status().report;
    slurm::add_time_limit(report);
    for (const report::Warning& warning : report::warnings_of(report)) {
      if (warning.name == std::string_view("time-limit"))
        progress_.say("warning: " + warning.message);
    }
  }

  void cancel_in_slurm() {
    try {
      slurm::cancel(slurm_job_);
      progress_.say("cancelled Slurm job " + slurm_job_);
    } catch (const std::runtime_error& error) {
      progress_.say(error.what());
      has_failed_ = true;
    }
  }

  bool is_saving() const { return job_.status().running_save() != nullptr; }

  bool may_terminate() const {
    const bool is_safe = impact().verdict == Verdict::kSafe;
    if (!options_.after_checkpoint) return is_safe || options_.force;
    const auto& last = impact().saves.last;
    const bool is_new = job_.status().is_live() && last && last->finished_ns > asked_ns_;
    return is_new && (is_safe || (options_.force && !is_saving()));
  }

  int refuse() {
    const report::Report& report = job_.status().report;
    if (impact().verdict == Verdict::kSafe) {
      progress_.say("nothing was killed: a process of the job did not stop in time; try again");
      return kUnknown;
    }
    progress_.say("nothing was killed; the verdict is " + report::describe_verdict(report));
    const std::string advice = job_.status().is_live() ? report::advice_on(report) : "";
    progress_.say(advice + (advice.empty() ? "" : "; ") + "--force kills it anyway");
    return exit_status_of(impact().verdict);
  }

  int rehearse() {
    JobStatus shown = job_.status();
    slurm::add_time_limit(shown.report);
    print(report::render_status(shown));
    const bool refuses = !options_.after_checkpoint && !may_terminate();
    const std::string count = report::counted(job_.find_processes().size(), "process", "processes");
    print(refuses
              ? "\nThis is a dry run. gpuopt kill would refuse.\n"
              : fmt::format(
                    "\nThis is a dry run. gpuopt kill would {}send SIGTERM to {}.\n",
                    options_.after_checkpoint ? "wait for the next save, then " : "",
                    count + (slurm_job_.empty() ? "" : ", and cancel Slurm job " + slurm_job_)));
    return refuses ? exit_status_of(impact().verdict) : kSuccess;
  }

  // Once a second save is seen to run, the gap after the first was missed, and may be very short.
  std::chrono::milliseconds next_pause() {
    const timeline::UnfinishedSave* save = job_.status().running_save();
    if (save == nullptr) return kPollPeriod;
    if (!first_running_save_ns_) first_running_save_ns_ = save->started_ns;
    return save->started_ns == *first_running_save_ns_ ? kPollPeriod : kShortPollPeriod;
  }

  // False at the timeout.
  bool await_chance() {
    job_.prepare_freeze();
    do {
      if (now_ns() >= deadline_ns()) return false;
      progress_.show(
          is_saving() ? "waiting for a save to end" : "waiting for the next save",
          fmt::format("expected: {}; now {}", report::describe_next_save(job_.status().report),
                      report::describe_verdict(job_.status().report)));
      std::this_thread::sleep_for(next_pause());
      job_.refresh(Depth::kBrief);
    } while (!may_terminate() && job_.status().contact != Contact::kGone);
    return true;
  }

  // A save may begin at any moment, so only a verdict on a frozen job counts.
  bool terminate_if_allowed() {
    if (!may_terminate()) return false;
    bool has_begun = false;
    const auto begin = [&](const Processes& processes) {
      if (!may_terminate() || processes.empty()) return;
      at_signal_ = job_.status().report;
      shutdown_.begin(processes);
      has_begun = true;
    };
    if (!job_.while_frozen(begin) && options_.force) begin(job_.find_processes());
    if (has_begun) progress_.say("sent SIGTERM");
    return has_begun;
  }

  int conclude(const std::string& outcome) {
    // Its watcher may not have noticed the last process go.
    for (int tries = 0; tries < 100; ++tries) {
      job_.refresh(Depth::kThorough);
      if (!job_.status().is_live() || !job_.status().report.running) break;
      std::this_thread::sleep_for(kPollPeriod);
    }
    progress_.clear();
    const bool was_safe = at_signal_ && at_signal_->kill_impact.verdict == Verdict::kSafe;
    // Slurm ends the watchers with the job, perhaps before they have noted its end.
    const bool is_as_signalled = was_safe && shutdown_.was_abrupt() &&
                                 !job_.status().report.final && !job_.status().is_live() &&
                                 !at_signal_->launch.slurm_job.empty();
    const report::Report& report = is_as_signalled ? *at_signal_ : job_.status().report;
    report::Section section{
        "gpuopt: " + outcome,
        {{"checkpoint", report::describe_checkpoint(report)},
         {is_as_signalled ? "checked" : "checked again", report::describe_verdict(report)},
         {"lost", report::describe_work_at_risk(report)}}};
    for (const LivingProcess& process : job_.foreign_processes()) {
      section.facts.emplace_back("left running",
                                 fmt::format("{}, which is another user's", process.pid));
    }
    for (const timeline::Node& node : at_signal_ ? at_signal_->nodes : report.nodes) {
      if (!node.is_quiet || !slurm_job_.empty()) continue;
      section.facts.emplace_back("not reached", node.host + ", where processes may be left");
      has_failed_ = true;
    }
    print(report::lay_out(std::move(section)));
    if (has_failed_) return kFailure;
    const bool was_accepted = options_.force && !was_safe;
    return report.kill_impact.verdict == Verdict::kSafe || was_accepted ? kSuccess
                                                                        : kKilledUnsafely;
  }

  const KillOptions& options_;
  const std::uint64_t started_ns_ = now_ns();
  JobControl job_;
  // By the job's own clock, where that may be another.
  const std::uint64_t asked_ns_ =
      job_.status().is_here
          ? started_ns_
          : job_.status().report.start_ns + job_.status().report.parallel.run.duration_ns;
  // To be cancelled: only one that was named by its id, since it may have other steps.
  const std::string slurm_job_ =
      job_.status().is_named_by_slurm_id ? job_.status().report.launch.slurm_job : "";
  Progress progress_;
  Shutdown shutdown_{job_, options_,
                     slurm_job_.empty() ? std::function<void()>() : [this] { cancel_in_slurm(); }};
  std::optional<std::uint64_t> first_running_save_ns_;
  std::optional<report::Report> at_signal_;
  bool has_failed_ = false;
};

}  // namespace

int kill_job(const KillOptions& options) {
  // A reader that has gone must not leave the job half ended.
  std::signal(SIGPIPE, SIG_IGN);
  return Kill(options).run();
}

}  // namespace gpuopt::command

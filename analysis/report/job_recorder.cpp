#include "analysis/report/job_recorder.hpp"

#include <algorithm>
#include <map>

#include "analysis/hardware/sampler.hpp"
#include "analysis/report/process_recorder.hpp"
#include "analysis/report/views.hpp"
#include "analysis/timeline/clock.hpp"
#include "analysis/timeline/file_io.hpp"
#include "analysis/timeline/proc_files.hpp"

namespace gpuopt::report {

struct JobRecorder::State {
  explicit State(RecorderSettings settings)
      : services{JobFolder(settings.folder, std::move(settings.on_write_failure)),
                 checkpoint::Tracker(
                     {settings.folder, settings.checkpoint_patterns, settings.start_folder}),
                 settings.record_limit,
                 settings.profiles_folder,
                 std::move(settings.on_warning),
                 std::move(settings.on_log)},
        sampler(settings.sensor_period_ns, settings.alert_limits.utilisation_for_ns) {
    job.host = timeline::own_host();
    job.clock = timeline::own_clock();
    job.alert_limits = settings.alert_limits;
    job.mode = settings.mode;
    job.start_ns = timeline::now_ns();
    job.start_unix_ns = timeline::now_ns(CLOCK_REALTIME);
  }

  // Null for one that has ended.
  ProcessRecorder* running(ProcessId id) {
    const auto found = processes.find(id);
    return found != processes.end() && found->second.model().running() ? &found->second : nullptr;
  }

  void note_identity(const timeline::Identity& identity) {
    if (!identity.call_names.empty()) job.mode = identity.mode;
    job.start_unix_ns -= timeline::minus_or_zero(job.start_ns, identity.start_ns);
    job.start_ns = std::min(job.start_ns, identity.start_ns);
  }

  // Forgets the ended processes that can no longer come to matter.
  void update(bool final, bool thorough) {
    using Look = checkpoint::Tracker::Look;
    job.checkpoints =
        services.checkpoints.state(timeline::now_ns(), thorough ? Look::kThorough : Look::kBrief);
    job.checkpoints.records_lost_ns = services.records_lost_ns;
    job.sensors = sampler.logs();
    job.final = final;
    job.running = false;
    job.process_ids.clear();
    const std::map<std::uint64_t, bool> writers = services.checkpoints.writers();
    for (auto at = processes.begin(); at != processes.end();) {
      auto& [id, process] = *at;
      const auto writer = writers.find(id);
      if (writer != writers.end() && writer->second) process.note_checkpoint();
      job.running |= process.model().running() && !final;
      if (process.listed()) job.process_ids.push_back(id);
      const bool matters = process.model().running() || process.listed() || writer != writers.end();
      if (!matters) services.checkpoints.forget_process(id);
      at = matters ? std::next(at) : processes.erase(at);
    }
    job.as_of_ns = job.running || last_end_ns == 0 ? timeline::now_ns() : last_end_ns;
  }

  void flush(bool final) {
    // A script may read the report as soon as its GPU program has ended, and expects sites in it.
    const bool gpu_in_use = std::any_of(processes.begin(), processes.end(), [](const auto& entry) {
      return entry.second.model().running() && entry.second.made_gpu_calls();
    });
    for (auto& [id, number, site] : services.resolver.collect(final || !gpu_in_use)) {
      processes.at(id).set_site(number, std::move(site));
    }
    for (auto& [id, process] : processes) process.collect_kernels(final || !gpu_in_use);
    update(final, final);
    bool all_saved = true;
    for (auto& [id, process] : processes) {
      all_saved &= process.flush();
      if (process.model().running()) sampler.follow_devices_of(process.model());
    }
    // It must not name a process whose state is missing, nor call a stale one final.
    if (all_saved) services.folder.attempt([this] { services.folder.recording().save(job); });
  }

  Report build() const {
    timeline::JobView view{job, {}};
    for (const std::uint64_t id : job.process_ids)
      view.processes.push_back(&processes.at(id).model());
    return build_report(view);
  }

  JobServices services;
  hardware::Sampler sampler;
  timeline::JobState job;
  std::map<ProcessId, ProcessRecorder> processes;
  ProcessId next_id = 1;
  std::uint64_t last_end_ns = 0;
  bool report_written = false;
};

JobRecorder::JobRecorder(RecorderSettings settings)
    : state_(std::make_unique<State>(std::move(settings))) {}

JobRecorder::~JobRecorder() = default;

JobRecorder::ProcessId JobRecorder::add_process(timeline::Identity identity) {
  const ProcessId id = state_->next_id++;
  state_->processes.try_emplace(id, id, state_->services);
  update_process(id, std::move(identity));
  return id;
}

void JobRecorder::update_process(ProcessId process, timeline::Identity identity) {
  if (ProcessRecorder* recorder = state_->running(process)) {
    recorder->set_identity(std::move(identity));
    state_->note_identity(recorder->model().identity);
  }
}

void JobRecorder::add_records(ProcessId process, std::span<const std::byte> records,
                              std::uint32_t thread) {
  if (ProcessRecorder* recorder = state_->running(process)) recorder->add_records(records, thread);
}

void JobRecorder::set_snapshot(ProcessId process, timeline::Snapshot snapshot) {
  if (ProcessRecorder* recorder = state_->running(process))
    recorder->set_snapshot(std::move(snapshot));
}

void JobRecorder::end_process(ProcessId process, timeline::Ending ending) {
  ProcessRecorder* recorder = state_->running(process);
  if (recorder == nullptr || ending.kind == timeline::EndKind::kRunning) return;
  recorder->end(std::move(ending));
  state_->last_end_ns = recorder->model().end_ns;
}

void JobRecorder::set_census(timeline::Census census) {
  state_->job.census = std::move(census);
}

void JobRecorder::note_launch(const timeline::Launch& launch) {
  state_->job.launch.merge(launch);
}

void JobRecorder::set_clock_offset(std::int64_t offset_ns) {
  state_->job.clock_offset_ns = offset_ns;
}

void JobRecorder::set_baseline(timeline::RunSummary baseline) {
  state_->job.baseline = std::move(baseline);
}

const timeline::Launch& JobRecorder::launch() const {
  return state_->job.launch;
}

void JobRecorder::check_files() {
  state_->services.checkpoints.absorb(timeline::now_ns());
}

const std::string& JobRecorder::first_checkpoint() const {
  return state_->services.checkpoints.first_path();
}

const std::set<std::string>& JobRecorder::logs() const {
  return state_->services.checkpoints.logs();
}

bool JobRecorder::is_worker(ProcessId process) const {
  const ProcessRecorder* recorder = state_->running(process);
  return recorder != nullptr && (recorder->has_given_work() || recorder->model().wrote_checkpoint ||
                                 state_->services.checkpoints.is_writing(process));
}

timeline::SavedJob JobRecorder::outline(bool thorough) {
  state_->update(false, thorough);
  timeline::SavedJob job{state_->job, {}};
  for (const ProcessId id : job.state.process_ids) {
    job.processes.push_back(state_->processes.at(id).outline());
  }
  return job;
}

void JobRecorder::flush(bool final) {
  state_->flush(final);
}

bool JobRecorder::write_report(bool final) {
  state_->flush(final);
  JobFolder& folder = state_->services.folder;
  const Report report = state_->build();
  // Whoever waits for report.json finds the page there already.
  const bool page_written = folder.attempt(
      [&] { timeline::replace_file(folder.path() + "/report.html", render_html(report)); });
  state_->report_written = folder.attempt(
      [&] { timeline::replace_file(folder.path() + "/report.json", render_json(report)); });
  return page_written && state_->report_written;
}

std::string JobRecorder::summary() {
  const JobFolder& folder = state_->services.folder;
  std::string location = folder.path() + "/report.json";
  if (!state_->report_written) {
    location =
        "not written: " + (folder.path().empty() ? "the job has no folder" : folder.last_failure());
  }
  return render_summary(state_->build(), location);
}

bool JobRecorder::saw_gpu_calls() const {
  return std::any_of(state_->processes.begin(), state_->processes.end(),
                     [](const auto& entry) { return entry.second.made_gpu_calls(); });
}

}  // namespace gpuopt::report

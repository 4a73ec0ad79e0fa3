#include "launcher/watcher/job.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "analysis/hardware/profile.hpp"
#include "analysis/report/wording.hpp"
#include "analysis/timeline/names.hpp"
#include "analysis/timeline/proc_files.hpp"
#include "launcher/processes/census.hpp"
#include "launcher/watcher/console.hpp"

namespace gpuopt::watcher {
namespace {

using protocol::LogLevel;
using protocol::MessageKind;
using protocol::monotonic_ns;
using timeline::Ending;
using timeline::EndKind;

constexpr std::uint64_t kSecondNs = 1'000'000'000;
// Calls gather for this long, or up to this size: each pass begins with cold caches, and on a
// machine with no idle core it holds up one of the job's threads.
constexpr std::uint64_t kFeedPeriodNs = kSecondNs / 10;
constexpr std::size_t kMostGatheredBytes = 2 << 20;
constexpr std::uint64_t kFlushPeriodNs = kSecondNs;
constexpr std::uint64_t kCensusPeriodNs = 10 * kSecondNs;
constexpr std::uint64_t kFirstReportNs = kSecondNs;
constexpr std::uint64_t kReportPeriodNs = 2 * kSecondNs;
// Periodic reports take at most one part in this many of the watcher's time.
constexpr std::uint64_t kReportDutyCycle = 20;
// Ranks end within moments of each other, and the summary should cover them all.
constexpr std::uint64_t kConsoleGraceNs = 2 * kSecondNs;

std::string describe(const Ending& ending) {
  if (ending.kind == EndKind::kExec) return "went on to another program";
  if (ending.kind == EndKind::kKilled) return "was killed";
  if (ending.kind == EndKind::kUnseen) return "ended unseen: " + ending.reason;
  return "exited" + (ending.exit_status ? " with " + std::to_string(*ending.exit_status) : "");
}

}  // namespace

Job::Job(const JobPlace& place, const protocol::Options& options, pid_t first_pid)
    : options_(options),
      folder_(place.out, place.key, first_pid),
      log_(folder_.path(), options.log),
      recorder_(
          {.folder = folder_.path(),
           .mode = options.mode,
           .record_limit = options.record_limit,
           .on_write_failure =
               [this](const std::string& message) {
                 if (!folder_.path().empty()) log_.write(LogLevel::kWarning, 0, message);
               },
           .checkpoint_patterns = std::string(options.checkpoint),
           .start_folder = place.start_folder,
           .sensor_period_ns = options.sensor_period_ns,
           .alert_limits = options.alerts,
           .profiles_folder =
               hardware::profiles_folder(path_from(options.profiles, place.start_folder)),
           .on_warning =
               [this](const std::string& message) { log_.write(LogLevel::kWarning, 0, message); },
           .on_log = [this](LogLevel level, pid_t pid,
                            std::string text) { log_.write(level, pid, std::move(text)); }}),
      census_{timeline::own_pid_space(),
              place.socket,
              timeline::valid_utf8(folder_.path()),
              getpid(),
              UINT64_MAX,
              {},
              {},
              protocol::own_identity().start_ticks,
              folder_.is_locked()},
      has_own_name_(!nodes::is_default_key(place.key)),
      outreach_(options, place.start_folder, folder_, log_, recorder_,
                [this](bool thorough) { return outline(thorough); }) {
  if (folder_.path().empty()) log_.write(LogLevel::kWarning, 0, folder_.failure());
  log_.write(LogLevel::kInfo, 0, "the watcher's pid is " + std::to_string(getpid()));
  recorder_.set_census(census_);
  next_report_ns_ = monotonic_ns() + kFirstReportNs;
  console_needed_until_ns_ = monotonic_ns() + kConsoleGraceNs;
}

void Job::handle(Announcement& announcement) {
  const MessageKind kind = announcement.message.kind;
  if (kind == MessageKind::kRoot) return add_root(announcement);
  if (kind == MessageKind::kSegment) return add_segment(announcement);
  Member* member = find(announcement.sender);
  if (member == nullptr) return;
  if (kind == MessageKind::kExit) {
    remove(*member, {.kind = member->unseen_reason.empty() ? EndKind::kExited : EndKind::kUnseen,
                     .exit_status = announcement.message.exit_status & 0xff,
                     .reason = member->unseen_reason});
  } else if (kind == MessageKind::kWithdraw && member->root) {
    --roots_not_withdrawn_;
    remove(*member, {.kind = EndKind::kExec});
  }
}

Job::Member* Job::find(const protocol::ProcessIdentity& process) {
  const auto found = members_.find(process.pid);
  if (found == members_.end()) return nullptr;
  // A process that has lost sight of /proc sends no start time.
  const bool same = found->second.process == process || !found->second.handle.has_ended();
  return same ? &found->second : nullptr;
}

// A process that announces itself while it has a segment has been through exec.
Job::Member& Job::admit(const protocol::ProcessIdentity& process) {
  if (Member* known = find(process)) {
    if (known->segment) end_image(*known, {.kind = EndKind::kExec});
    return *known;
  }
  if (const auto stale = members_.find(process.pid); stale != members_.end()) {
    remove(stale->second, unannounced_ending(stale->second));
  }
  folder_.note_pid(process.pid);
  census_.first_ticks = std::min(census_.first_ticks, process.start_ticks);
  next_census_ns_ = 0;
  return members_.try_emplace(process.pid, process).first->second;
}

void Job::add_root(Announcement& announcement) {
  const protocol::RootDetails& details = announcement.details;
  Member& member = admit(announcement.sender);
  if (!std::exchange(member.root, true)) ++roots_not_withdrawn_;
  summary_is_news_ = true;
  member.root_stderr = std::move(announcement.attached);
  member.unseen_reason.assign(details.unseen_reason,
                              strnlen(details.unseen_reason, sizeof details.unseen_reason));
  timeline::Identity identity;
  identity.rank = details.rank;
  identity.command = unpack_command(details.command, details.command_bytes);
  identity.start_ns = announcement.message.time_ns;
  identity.mode = options_.mode;
  begin_image(member, std::move(identity));
}

void Job::add_segment(const Announcement& announcement) {
  Member& member = admit(announcement.sender);
  try {
    member.segment = std::make_unique<SegmentReader>(announcement.attached);
  } catch (const std::runtime_error& error) {
    member.unseen_reason = error.what();
    log_.write(LogLevel::kWarning, member.process.pid,
               "a process cannot be recorded: " + member.unseen_reason);
    timeline::Identity identity;
    identity.start_ns = announcement.message.time_ns;
    identity.mode = options_.mode;
    if (!member.image) begin_image(member, std::move(identity));
    return;
  }
  member.unseen_reason.clear();
  begin_image(member, member.segment->identity());
  drainer_.add(*member.segment);
}

void Job::begin_image(Member& member, timeline::Identity identity) {
  identity.pid = member.process.pid;
  identity.root = member.root;
  note_launch(identity.pid, member.root ? identity.rank : -1);
  log_.write(LogLevel::kInfo, identity.pid,
             (member.segment ? "records " : "starts ") +
                 (identity.command.empty() ? "a program" : identity.command.front()));
  if (member.image) {
    recorder_.update_process(*member.image, std::move(identity));
  } else {
    member.image = recorder_.add_process(std::move(identity));
  }
  changed_ = true;
}

void Job::end_image(Member& member, Ending ending) {
  if (member.segment) {
    feed_records(member);
    feed_snapshot(member);
    drainer_.remove(*member.segment);
    member.segment.reset();
    member.file_records = 0;
  }
  log_.write(LogLevel::kInfo, member.process.pid, describe(ending));
  if (member.image) recorder_.end_process(*member.image, std::move(ending));
  member.image.reset();
  changed_ = true;
}

void Job::remove(Member& member, Ending ending) {
  end_image(member, std::move(ending));
  const bool was_root = member.root;
  const bool used_gpu = member.calls > 0;
  members_.erase(pid_t{member.process.pid});

  // Whoever waits for this process, a script perhaps, may read the report next.
  if (used_gpu && !has_gpu_user()) report_requested_ = true;
  if (was_root && !has_root()) {
    report_requested_ = true;
    console_needed_until_ns_ = 0;
    // A helper left in the background, a log viewer perhaps, must not keep the summary back.
    summary_requested_ = !has_gpu_user();
  }
}

Ending Job::unannounced_ending(const Member& member) {
  if (!member.unseen_reason.empty()) {
    return {.kind = EndKind::kUnseen, .reason = member.unseen_reason};
  }
  const std::optional<int> status = member.handle.wait_status();
  if (status && WIFEXITED(*status)) {
    if (member.segment) return {.kind = EndKind::kExited, .exit_status = WEXITSTATUS(*status)};
    return {.kind = EndKind::kUnseen,
            .reason = "it cleared LD_PRELOAD, or went on to a program that ignores it"};
  }
  const bool in_order = member.segment && member.segment->left_in_order();
  return {.kind = in_order && !status ? EndKind::kExited : EndKind::kKilled,
          .signal = status ? WTERMSIG(*status) : 0};
}

std::vector<protocol::ProcessIdentity> Job::find_ended() const {
  std::vector<protocol::ProcessIdentity> ended;
  for (const auto& [pid, member] : members_) {
    if (member.handle.has_ended()) ended.push_back(member.process);
  }
  return ended;
}

void Job::bury(const std::vector<protocol::ProcessIdentity>& ended) {
  for (const protocol::ProcessIdentity& process : ended) {
    const auto found = members_.find(process.pid);
    if (found != members_.end() && found->second.process == process) {
      remove(found->second, unannounced_ending(found->second));
    }
  }
}

bool Job::has_root() const {
  return std::ranges::any_of(members_, [](const auto& entry) { return entry.second.root; });
}

bool Job::has_gpu_user() {
  return std::ranges::any_of(members_, [this](auto& entry) {
    if (entry.second.calls == 0) feed_snapshot(entry.second);
    return entry.second.calls > 0;
  });
}

bool Job::is_recording() const {
  return std::ranges::any_of(members_,
                             [](const auto& entry) { return entry.second.segment != nullptr; });
}

std::vector<int> Job::descriptors() const {
  std::vector<int> numbers;
  for (const auto& [pid, member] : members_) {
    if (member.handle.descriptor() >= 0) numbers.push_back(member.handle.descriptor());
  }
  return numbers;
}

void Job::feed_due_records(bool all) {
  const std::uint64_t now = monotonic_ns();
  all = all || now >= next_feed_ns_ || drainer_.backlog_bytes() > kMostGatheredBytes;
  if (all) next_feed_ns_ = now + kFeedPeriodNs;
  for (auto& [pid, member] : members_) {
    if (all || (member.segment && member.segment->file_records() != member.file_records))
      feed_records(member);
  }
}

void Job::feed_records(Member& member) {
  if (!member.segment || !member.image) return;
  member.file_records = member.segment->file_records();
  const std::vector<Batch> batches = drainer_.take(*member.segment);
  if (!batches.empty()) feed_snapshot(member);  // the analysis needs the devices first
  for (const Batch& batch : batches) {
    recorder_.add_records(*member.image, batch, batch.lane);
    changed_ = true;
  }
}

void Job::feed_snapshot(Member& member) {
  if (!member.segment || !member.image) return;
  timeline::Snapshot snapshot = member.segment->snapshot();
  std::uint64_t calls = 0;
  for (const timeline::CallTotal& call : snapshot.calls) calls += call.count;
  if (std::exchange(member.calls, calls) != calls) changed_ = summary_is_news_ = true;
  recorder_.set_snapshot(*member.image, std::move(snapshot));
}

void Job::note_launch(pid_t pid, std::int32_t root_rank) {
  timeline::Launch launch = timeline::launch_of(pid, has_own_name_);
  if (root_rank >= 0) {
    launch.root_ranks = {root_rank};
  } else {
    launch.tasks = 0;  // a launcher inside the job starts none that the job must wait for
  }
  recorder_.note_launch(launch);
  folder_.note_slurm_job(launch.slurm_job);
}

void Job::take_census() {
  next_census_ns_ = monotonic_ns() + kCensusPeriodNs;
  for (const auto& [pid, member] : members_) {
    const bool is_worker = member.image && recorder_.is_worker(*member.image);
    census_.processes.push_back({pid, member.process.start_ticks, -1,
                                 is_worker ? timeline::Role::kWorker : timeline::Role::kChild});
  }
  census_.processes = processes::find_processes(census_);
  // Ranks that neither use a GPU nor write are no members.
  const auto rank =
      std::ranges::find_if(census_.processes, [](auto& one) { return one.rank >= 0; });
  if (rank != census_.processes.end()) note_launch(rank->pid);
  census_.readers = processes::find_readers(census_, recorder_.logs());
  recorder_.set_census(census_);
}

timeline::SavedJob Job::outline(bool thorough) {
  feed_due_records(true);
  for (auto& [pid, member] : members_) feed_snapshot(member);
  if (thorough) take_census();
  return recorder_.outline(thorough);
}

void Job::announce_checkpoint() {
  const std::string& path = recorder_.first_checkpoint();
  if (path.empty() || std::exchange(checkpoint_is_announced_, true)) return;
  next_census_ns_ = 0;
  if (options_.summary && folder_.node_name().empty()) {
    console::print("gpuopt: first checkpoint recognised: " + report::printable(path) + "\n");
  }
}

void Job::advance() {
  feed_due_records(report_requested_ ||
                   monotonic_ns() >= std::min(next_flush_ns_, next_report_ns_));
  recorder_.check_files();
  announce_checkpoint();
  outreach_.advance();
  const std::uint64_t now = monotonic_ns();
  const bool flush_due = now >= next_flush_ns_;
  const bool report_due = report_requested_ || ((changed_ || settling_) && now >= next_report_ns_);
  if (flush_due || report_due) {
    outreach_.look_for_peers();
    for (auto& [pid, member] : members_) feed_snapshot(member);
    // An exit that waits for the report should not wait for this too.
    if (now >= next_census_ns_ && !report_requested_) take_census();
    if (report_due) {
      write_report(false);
    } else {
      recorder_.flush();
    }
    log_.flush();
    next_flush_ns_ = now + kFlushPeriodNs;
  }
  if (std::exchange(summary_requested_, false) && !has_root()) print_summary();
  if (flush_due || report_due || has_root()) hand_on_console(now);
}

void Job::write_report(bool final) {
  const std::uint64_t start = monotonic_ns();
  if (outreach_.has_peers()) {
    recorder_.flush(final);
  } else {
    recorder_.write_report(final);
  }
  const std::uint64_t cost = monotonic_ns() - start;
  log_.write(LogLevel::kDebug, 0, "the report took " + std::to_string(cost / 1000) + " us");
  next_report_ns_ = start + std::max(kReportPeriodNs, cost * kReportDutyCycle);
  settling_ = std::exchange(changed_, false);
  report_requested_ = false;
}

// Keeps a pipe open only while the job does. It then moves to a living root's stderr, or prints the
// summary so far and lets go: a daemon that the job left behind must not hang `$(gpuopt-run ...)`.
void Job::hand_on_console(std::uint64_t now) {
  if (!console_released_ && !console::is_awaited()) return;
  const Member* heir = nullptr;
  for (const auto& [pid, member] : members_) {
    if (member.root ? console::is_same_as(member.root_stderr) : console::is_output_of(pid)) {
      console_needed_until_ns_ = now + kConsoleGraceNs;
      return;
    }
    if (member.root_stderr) heir = &member;
  }
  if (heir != nullptr) {
    console::switch_to(heir->root_stderr);
    console_released_ = false;
  } else if (!console_released_ && now >= console_needed_until_ns_) {
    if (changed_) write_report(false);
    print_summary();
    console::release();
    console_released_ = true;
  }
}

// Only gpuopt-run asks for a report on a job that never uses a GPU.
bool Job::is_worth_reporting() const {
  return roots_not_withdrawn_ > 0 || recorder_.saw_gpu_calls() || outreach_.has_peers();
}

void Job::print_summary() {
  if (options_.summary && !outreach_.has_peers() && is_worth_reporting() &&
      std::exchange(summary_is_news_, false)) {
    console::print(recorder_.summary());
  }
}

void Job::finish() {
  outreach_.prepare_finish();
  if (is_worth_reporting()) {
    write_report(true);
    announce_checkpoint();
    log_.flush();
    const std::string summary_of_all = outreach_.finish();
    if (options_.summary) console::print(summary_of_all);
    print_summary();
  } else {
    folder_.discard();
  }
  console::release();
}

}  // namespace gpuopt::watcher

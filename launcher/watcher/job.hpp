#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/report/job_recorder.hpp"
#include "launcher/watcher/drainer.hpp"
#include "launcher/watcher/inbox.hpp"
#include "launcher/watcher/job_folder.hpp"
#include "launcher/watcher/job_log.hpp"
#include "launcher/watcher/outreach.hpp"
#include "launcher/watcher/process_handle.hpp"

namespace gpuopt::watcher {

struct JobPlace {
  std::string out;
  std::string key;
  std::string start_folder;
  std::string socket;
};

// The living processes of one job, and what is written about them.
class Job {
 public:
  Job(const JobPlace& place, const protocol::Options& options, pid_t first_pid);

  void handle(Announcement& announcement);

  // Two steps, so that what a process sent before it ended can be handled in between.
  std::vector<protocol::ProcessIdentity> find_ended() const;
  void bury(const std::vector<protocol::ProcessIdentity>& ended);

  bool is_empty() const { return members_.empty(); }
  bool is_recording() const;
  // Those that become readable when a process ends.
  std::vector<int> descriptors() const;

  // Feeds the recorder, and writes whatever is due. Call it before leaving processes are let go.
  void advance();
  void request_report() { report_requested_ = true; }
  // The job at this moment, for `gpuopt status`.
  timeline::SavedJob outline(bool thorough);
  void finish();

 private:
  struct Member {
    explicit Member(protocol::ProcessIdentity who) : process(who), handle(who) {}

    protocol::ProcessIdentity process;
    ProcessHandle handle;
    bool root = false;
    protocol::Descriptor root_stderr;
    // The rest is about the program that the process runs now, and starts afresh after an exec.
    std::optional<report::JobRecorder::ProcessId> image;
    std::unique_ptr<SegmentReader> segment;
    std::string unseen_reason;
    std::uint64_t calls = 0;
    std::uint32_t file_records = 0;  // that have been fed
  };

  Member* find(const protocol::ProcessIdentity& process);
  Member& admit(const protocol::ProcessIdentity& process);
  void add_root(Announcement& announcement);
  void add_segment(const Announcement& announcement);
  void begin_image(Member& member, timeline::Identity identity);
  void end_image(Member& member, timeline::Ending ending);
  void remove(Member& member, timeline::Ending ending);
  static timeline::Ending unannounced_ending(const Member& member);

  void feed_due_records(bool all);
  void feed_records(Member& member);
  void feed_snapshot(Member& member);
  void note_launch(pid_t pid, std::int32_t root_rank = -1);
  void take_census();
  void announce_checkpoint();
  void write_report(bool final);
  void print_summary();
  void hand_on_console(std::uint64_t now);
  bool has_root() const;
  bool has_gpu_user();
  bool is_worth_reporting() const;

  protocol::Options options_;
  JobFolder folder_;
  JobLog log_;
  report::JobRecorder recorder_;
  std::map<pid_t, Member> members_;
  Drainer drainer_;  // after members_, so that it stops before their segments go

  timeline::Census census_;
  bool has_own_name_;
  Outreach outreach_;

  int roots_not_withdrawn_ = 0;
  bool checkpoint_is_announced_ = false;
  bool changed_ = false;
  // Names and checkpoints are worked out in the background, so a change is reported twice.
  bool settling_ = false;
  bool report_requested_ = false;
  bool summary_requested_ = false;
  bool summary_is_news_ = true;
  bool console_released_ = false;
  std::uint64_t next_feed_ns_ = 0;
  std::uint64_t next_flush_ns_ = 0;
  std::uint64_t next_census_ns_ = 0;
  std::uint64_t next_report_ns_ = 0;
  std::uint64_t console_needed_until_ns_ = 0;
};

}  // namespace gpuopt::watcher

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "analysis/checkpoint/save_history.hpp"

namespace gpuopt::checkpoint {

struct TrackerSettings {
  std::string own_folder;
  std::string patterns{};  // GPUOPT_CHECKPOINT
  std::string start_folder{};
};

// Turns a job's file events into what is known of its checkpoints. It reads files, and never
// changes one.
class Tracker {
 public:
  enum class Look { kBrief, kThorough };

  explicit Tracker(const TrackerSettings& settings);

  void set_process(std::uint64_t process, const timeline::Identity& identity);
  void add(std::uint64_t process, timeline::FileEvent event);
  // After the process's last event.
  void end_process(std::uint64_t process, const timeline::Ending& ending, std::uint64_t time_ns);
  void forget_process(std::uint64_t process) { writers_.erase(process); }

  // Inspects what has been written since the last call, before it is overwritten. It costs next to
  // nothing when there is no news.
  void absorb(std::uint64_t now_ns);
  // Looks at the files as they are now. A brief look lists folders only from time to time.
  timeline::CheckpointState state(std::uint64_t now_ns, Look look);

  // For each process with a file that is still followed, whether it has written a checkpoint.
  std::map<std::uint64_t, bool> writers() const;
  // It wrote a piece of the newest save.
  bool is_writing(std::uint64_t process) const;
  // The first checkpoint that was recognised; empty until then.
  const std::string& first_path() const { return first_path_; }
  // TensorBoard's event files and other logs that the job has opened, up to a limit.
  const std::set<std::string>& logs() const { return logs_; }

 private:
  struct Writer {
    pid_t pid = 0;
    std::int32_t rank = -1;
    std::size_t world_size = 0;
    timeline::Ending ending{};
    std::uint64_t end_ns = 0;
  };

  const Writer& writer_of(const Write& write) const;
  std::string series_of(const Write& write) const;
  void take_changes();
  void admit_file(const Write& write);
  void admit_folder(const std::string& folder);
  void admit(Piece piece);
  void note(const Write& write);
  void note_quiet(std::uint64_t now_ns);

  // In tracker_state.cpp.
  std::string what_it_lacks(std::size_t save) const;
  std::string doubt_about(std::size_t save) const;
  void count_ranks(const Save& save, timeline::SavedFile& file) const;
  timeline::SavedFile describe(std::size_t save) const;
  std::optional<std::size_t> find_last(timeline::CheckpointState& state);
  std::optional<timeline::BrokenSave> find_older_damage(std::size_t last);
  std::optional<timeline::UnfinishedSave> as_unfinished(const Write& file, const Save* last,
                                                        std::uint64_t now_ns) const;
  void find_open_save(timeline::CheckpointState& state, const Save* last,
                      std::uint64_t now_ns) const;

  Recogniser recogniser_;
  WriteLedger ledger_;
  SaveHistory history_;
  std::map<std::uint64_t, Writer> writers_;
  std::set<std::string> logs_;
  std::string patterns_;
  std::string first_path_;
  std::string candidate_;
  std::optional<timeline::BrokenSave> leftover_;
  std::uint64_t next_listing_ns_ = 0;
  std::uint64_t writer_seen_ns_ = 0;
  bool writer_is_frozen_ = false;
};

}  // namespace gpuopt::checkpoint

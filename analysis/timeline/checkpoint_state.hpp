#pragma once

// What is known of a job's checkpoints at one moment. It is part of the job's model.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gpuopt::timeline {

// While these stay as they are, a file need not be read again.
struct FileStamp {
  std::string path;
  std::uint64_t bytes = 0;
  std::uint64_t modified_ns = 0;

  bool operator==(const FileStamp&) const = default;
};

// One save: a file, a folder, or several written together, of which path is the first.
struct SavedFile {
  std::string path;
  std::uint64_t writer = 0;  // a ProcessModel's id
  std::uint64_t started_ns = 0;
  std::uint64_t finished_ns = 0;
  std::optional<std::uint64_t> launches_at_start{};  // the writer's
  std::uint64_t bytes = 0;
  std::optional<std::uint64_t> step{};
  bool atomic = false;
  std::optional<std::uint64_t> epoch{};
  std::string format{};  // empty when unknown
  std::string check = "none";
  std::string evidence{};  // what that check found, as a clause
  // Why it cannot be called good. Recordings from before there were checks keep this text.
  std::string doubt = "the last checkpoint's contents have not been checked";
  std::vector<FileStamp> files{};
  // While the doubt is that some ranks' files were not seen, which other nodes may have done.
  std::uint32_t ranks = 0;
  std::uint32_t expected_ranks = 0;
  std::string doubt_with_all_ranks{};

  std::string doubt_about_ranks() const {
    return "the files of " + std::to_string(ranks) + " of " + std::to_string(expected_ranks) +
           " ranks were seen";
  }
};

struct UnfinishedSave {
  std::string path;
  std::uint64_t started_ns = 0;
  bool overwrites = false;   // it truncated or reopened an earlier checkpoint
  bool interrupted = false;  // its writer was killed
  bool staged = false;       // under a temporary name, where no resume looks
  bool kept_open = false;    // it may be a file that stays open between saves
  std::string lacks{};       // when no file is open: what is still to come, as a clause
};

// Something that a resume would take for the newest checkpoint, and fail on.
struct BrokenSave {
  std::string path;
  std::string fault;
  bool is_ours = true;  // false when this job was not seen to write it
};

struct SaveTimes {
  std::uint64_t started_ns = 0;
  std::uint64_t finished_ns = 0;
  std::optional<std::uint64_t> step{};
};

struct CheckpointState {
  std::optional<SavedFile> last;
  std::optional<UnfinishedSave> unfinished;
  bool any_seen = false;  // even if since removed or overwritten
  std::optional<BrokenSave> broken{};
  std::string candidate{};  // the latest file that might be a checkpoint, but is not taken for one
  std::string patterns{};   // GPUOPT_CHECKPOINT
  std::vector<SaveTimes> recent{};  // oldest first
  bool overwrites_only_copy = false;
  std::optional<std::uint64_t> free_bytes{};  // where the last one lies
  std::uint64_t records_lost_ns = 0;          // when a loss was last noticed
};

}  // namespace gpuopt::timeline

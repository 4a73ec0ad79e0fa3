// The tracker's intake: from events to pieces in the history.

#include "analysis/checkpoint/tracker.hpp"

#include <algorithm>
#include <utility>

#include "analysis/checkpoint/file_rules.hpp"
#include "analysis/timeline/launch.hpp"
#include "analysis/timeline/names.hpp"
#include "analysis/timeline/proc_files.hpp"
#include "analysis/timeline/tally.hpp"

namespace gpuopt::checkpoint {
namespace {

using timeline::EndKind;

constexpr std::size_t kMaxLogs = 64;
constexpr std::uint64_t kQuietStepNs = 50'000'000;

bool is_log(std::string_view path) {
  return path.find("tfevents") != path.npos || path.ends_with(".log") || path.ends_with(".csv") ||
         path.ends_with(".jsonl");
}

}  // namespace

Tracker::Tracker(const TrackerSettings& settings)
    : recogniser_(settings.own_folder, NamedFiles(settings.patterns, settings.start_folder)),
      patterns_(settings.patterns) {}

void Tracker::set_process(std::uint64_t process, const timeline::Identity& identity) {
  writers_[process] = {identity.pid, identity.rank,
                       identity.rank >= 0 ? timeline::launch_of(identity.pid).ranks : 0};
}

void Tracker::add(std::uint64_t process, timeline::FileEvent event) {
  if (logs_.size() < kMaxLogs && is_log(event.path)) logs_.insert(event.path);
  ledger_.add(process, std::move(event));
  if (ledger_.is_full()) take_changes();
}

void Tracker::end_process(std::uint64_t process, const timeline::Ending& ending,
                          std::uint64_t time_ns) {
  writers_[process].ending = ending;
  writers_[process].end_ns = time_ns;
  ledger_.end_process(process, ending.kind, time_ns);
}

const Tracker::Writer& Tracker::writer_of(const Write& write) const {
  static const Writer forgotten{.ending = {EndKind::kExited}};
  const auto found = writers_.find(write.writer);
  return found != writers_.end() ? found->second : forgotten;
}

// Ranks may tell their files apart by a bare number.
std::string Tracker::series_of(const Write& write) const {
  const std::int32_t rank = writer_of(write).rank;
  return checkpoint::series_of(write.path) + (rank > 0 ? " of rank " + std::to_string(rank) : "");
}

void Tracker::absorb(std::uint64_t now_ns) {
  take_changes();
  note_quiet(now_ns);
}

void Tracker::take_changes() {
  const WriteLedger::Changes changes = ledger_.take_changes();
  for (const std::string& path : changes.vacated) history_.vacate(path);
  // Each folder is inspected once, in the place of its last file.
  std::vector<std::optional<std::string>> folders;
  std::map<std::string, std::size_t> last_file;
  for (const Write& write : changes.arrived) {
    const bool skip = recogniser_.is_own(write.path) || recogniser_.is_staged(write.path);
    const auto& folder =
        folders.emplace_back(skip ? std::nullopt : checkpoint_folder_of(write.path));
    if (folder) last_file[*folder] = folders.size() - 1;
  }
  for (std::size_t i = 0; i < folders.size(); ++i) {
    if (!folders[i]) {
      admit_file(changes.arrived[i]);
    } else if (last_file[*folders[i]] == i) {
      admit_folder(*folders[i]);
    }
  }
}

void Tracker::admit_file(const Write& write) {
  if (recogniser_.is_own(write.path) || recogniser_.is_staged(write.path)) return;
  if (recogniser_.by_name(write.path) == Standing::kOther) return note(write);
  if (!history_.saves().empty() && history_.saves().back().was_staged_like(write.path)) return;
  Piece piece{.write = write, .series = series_of(write)};
  inspect(piece);
  if (piece.missing) return;
  piece.standing = recogniser_.of_file(write, piece.inspection);
  // A damaged file cannot show what it is, but its series has.
  const std::vector<const Piece*> earlier = history_.pieces_of(piece.series);
  if (!earlier.empty() && !piece.is_whole()) {
    piece.standing = std::max(piece.standing, earlier.back()->standing);
  }
  if (piece.standing == Standing::kOther || (earlier.empty() && piece.bytes() == 0))
    return note(write);
  admit(std::move(piece));
}

void Tracker::note(const Write& write) {
  if (!is_log(write.path) && is_writing(write.writer)) history_.add_note(write);
}

void Tracker::admit_folder(const std::string& folder) {
  std::vector<const Write*> writes = ledger_.closed_under(folder);
  std::uint64_t finished_ns = 0;
  for (const Write* write : writes) finished_ns = std::max(finished_ns, write->finished_ns);
  // Notes that are added to an earlier run's checkpoint do not make it this job's.
  std::erase_if(writes, [](const Write* write) {
    return write->path.ends_with(".json") || write->path.ends_with(".txt") || is_log(write->path);
  });
  if (writes.empty()) return;
  Piece piece{.write = **std::ranges::min_element(writes, {}, &Write::started_ns),
              .is_folder = true,
              .standing = recogniser_.of_folder(folder),
              .series = checkpoint::series_of(folder)};
  piece.write.path = folder;
  piece.write.finished_ns = finished_ns;
  piece.write.renamed = !timeline::is_under(piece.write.first_path, folder);
  inspect(piece);
  if (piece.missing) return;
  const auto largest = std::ranges::max_element(piece.files, {}, &timeline::FileStamp::bytes);
  const auto own = stamp_of(writes.front()->path);
  constexpr std::uint64_t kLongestSaveNs = 3'600'000'000'000;
  const bool is_stale = own && largest != piece.files.end() &&
                        ledger_.closed_under(largest->path).empty() &&
                        largest->modified_ns + kLongestSaveNs < own->modified_ns;
  if (!is_stale || piece.is_damaged()) admit(std::move(piece));
}

void Tracker::admit(Piece piece) {
  if (piece.standing == Standing::kPossible) candidate_ = piece.write.path;
  if (piece.standing < Standing::kLikely) return;
  const bool is_first = first_path_.empty() && !piece.is_damaged();
  const std::string path = piece.write.path;
  history_.add(std::move(piece));
  if (is_first && !history_.saves().empty()) first_path_ = path;
  next_listing_ns_ = 0;
}

// Time in which the writer was stopped says nothing about pieces still to come.
void Tracker::note_quiet(std::uint64_t now_ns) {
  if (history_.saves().empty()) return;
  Save& save = history_.saves().back();
  const Writer& writer = writer_of(save.pieces.back().write);
  if (writer.ending.kind == EndKind::kExited || writer.ending.kind == EndKind::kExec) {
    if (writer.ending.exit_status.value_or(0) == 0) save.quiet_ns = UINT64_MAX;
    return;
  }
  const std::uint64_t elapsed =
      timeline::minus_or_zero(now_ns, std::max(save.finished_ns(), writer_seen_ns_));
  if (writer.ending.kind != EndKind::kRunning || elapsed < kQuietStepNs + save.quiet_ns / 8) return;
  writer_seen_ns_ = now_ns;
  const bool was_frozen = std::exchange(writer_is_frozen_, timeline::is_frozen(writer.pid));
  if (!was_frozen && !writer_is_frozen_) save.quiet_ns += elapsed;
}

bool Tracker::is_writing(std::uint64_t process) const {
  return !history_.saves().empty() &&
         std::ranges::any_of(history_.saves().back().pieces,
                             [&](const Piece& piece) { return piece.write.writer == process; });
}

std::map<std::uint64_t, bool> Tracker::writers() const {
  std::map<std::uint64_t, bool> writers;
  for (const Write* write : ledger_.closed()) {
    if (is_temporary(write->path)) writers[write->writer] = false;
  }
  for (const Save& save : history_.saves()) {
    for (const Piece& piece : save.pieces) writers[piece.write.writer] = true;
  }
  if (!history_.saves().empty() && history_.saves().back().lead().is_folder) {
    for (const Write* write : ledger_.closed_under(history_.saves().back().lead().write.path)) {
      writers[write->writer] = true;
    }
  }
  return writers;
}

}  // namespace gpuopt::checkpoint

// The tracker's answer: the last good save, and what stands in the way of a resume from it.

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "analysis/checkpoint/file_rules.hpp"
#include "analysis/checkpoint/leftovers.hpp"
#include "analysis/checkpoint/tracker.hpp"
#include "analysis/timeline/names.hpp"
#include "analysis/timeline/proc_files.hpp"

namespace gpuopt::checkpoint {
namespace {

using timeline::CheckpointState;
using timeline::EndKind;
using timeline::file_name;
using timeline::UnfinishedSave;
using timeline::valid_utf8;

constexpr std::uint64_t kSecondNs = 1'000'000'000;
// With no earlier save to go by, a pause of this length is what ends one.
constexpr std::uint64_t kSettlingNs = kSecondNs / 2;
constexpr std::uint64_t kListingPeriodNs = 10 * kSecondNs;
constexpr std::uint64_t kKeptOpenNs = 60 * kSecondNs;
// An interrupted writer closes its file on the way out.
constexpr std::uint64_t kUnwindingNs = 5 * kSecondNs;

// Its name or its layout promises that no other piece follows. Lightning adds last.ckpt, and
// GROMACS renames md_stepN.cpt.
bool stands_alone(const Save& save) {
  const Piece& lead = save.lead();
  if (lead.needs_comparing() || lead.inspection.format == "lightning") return false;
  if (lead.inspection.format == "gromacs" && marked_step_in_name(lead.write.path)) return false;
  if (numbers_saves(file_name(timeline::folder_of(lead.write.path)))) return false;
  return save.is_self_contained() ||
         (hint_in_name(lead.write.path) == NameHint::kWholeState && save.pieces.size() == 1);
}

bool has_waited_long_enough(const Save& save, const Save& before) {
  return save.quiet_ns >= kSecondNs + 2 * (std::max(before.finished_ns(), before.last_note_ns) -
                                           before.started_ns());
}

std::optional<std::uint64_t> step_of(const Piece& piece) {
  if (piece.inspection.step) return piece.inspection.step;
  if (const auto step = step_in_name(piece.write.path)) return step;
  return marked_step_in_name(piece.write.first_path);
}

std::optional<std::uint64_t> free_bytes_at(const std::string& path) {
  struct statvfs disk {};
  if (::statvfs(path.c_str(), &disk) != 0 || disk.f_blocks == 0) return std::nullopt;
  return std::uint64_t{disk.f_bavail} * disk.f_frsize;
}

void make_valid(CheckpointState& state) {
  std::vector<std::string*> texts{&state.candidate, &state.patterns};
  if (auto& last = state.last) {
    texts.insert(texts.end(),
                 {&last->path, &last->evidence, &last->doubt, &last->doubt_with_all_ranks});
    std::erase_if(last->files, [](const auto& file) { return file.path != valid_utf8(file.path); });
  }
  if (auto& save = state.unfinished) texts.insert(texts.end(), {&save->path, &save->lacks});
  if (auto& save = state.broken) texts.insert(texts.end(), {&save->path, &save->fault});
  for (std::string* text : texts) *text = valid_utf8(*text);
}

}  // namespace

// Empty once no further piece is awaited.
std::string Tracker::what_it_lacks(std::size_t index) const {
  const Save& save = history_.saves()[index];
  const Piece& lead = save.lead();
  if (lead.displaced && index + 1 == history_.saves().size()) {
    return "it was moved aside, and its successor is not in place";
  }
  const std::vector<const Save*> before = history_.forerunners(index);
  if (before.empty()) return {};
  const bool is_over =
      index + 1 < history_.saves().size() || has_waited_long_enough(save, *before.front());
  std::string series = history_.lacking_piece(index);
  const bool is_of_own_rank = series.find(" of rank ") == std::string::npos;
  if (is_over && is_of_own_rank && save.is_self_contained() && !before.front()->has_named_part())
    series.clear();
  if (series.empty() && !is_over) series = history_.lacking_note(index);
  if (series.empty()) return {};
  return fmt::format("{}, which earlier saves had, has not been written", file_name(series));
}

std::string Tracker::doubt_about(std::size_t index) const {
  const Save& save = history_.saves()[index];
  const std::string_view name = file_name(save.lead().write.path);
  if (history_.has_overflowed(index)) return "the save has more files than gpuopt follows";
  const bool is_first = history_.forerunners(index).empty();
  for (const Piece& piece : save.pieces) {
    if (!piece.is_there()) continue;
    if (!piece.doubt.empty()) return piece.doubt;
    const Writer& writer = writer_of(piece.write);
    const bool may_be_mapped = (piece.write.open_flags & O_ACCMODE) == O_RDWR &&
                               (!piece.is_whole() || piece.inspection.format == "npy");
    if (may_be_mapped && writer.ending.kind == EndKind::kRunning &&
        timeline::maps_for_writing(writer.pid, piece.write.path)) {
      return fmt::format("{} is mapped into memory, where it can change at any moment", name);
    }
    const bool failed =
        writer.ending.signal == SIGINT || writer.ending.exit_status.value_or(0) != 0;
    if (failed && piece.needs_comparing() && is_first &&
        writer.end_ns < piece.write.finished_ns + kUnwindingNs) {
      return fmt::format("the writer of {} failed just after closing it", name);
    }
  }
  if (save.lead().standing == Standing::kLikely) {
    return fmt::format("{} is rewritten like a checkpoint, but may be other output", name);
  }
  const bool is_alone = stands_alone(save) && writer_of(save.lead().write).world_size <= 1;
  if (is_first && index + 1 == history_.saves().size() && !save.lead().is_folder && !is_alone &&
      save.quiet_ns < kSettlingNs) {
    return fmt::format("{} was only just written, and more files may belong to this save", name);
  }
  return {};
}

void Tracker::count_ranks(const Save& save, timeline::SavedFile& file) const {
  std::set<std::int32_t> ranks;
  std::size_t world_size = 0;
  for (const Piece& piece : save.pieces) {
    if (!piece.is_there()) continue;
    const Writer& writer = writer_of(piece.write);
    ranks.insert(writer.rank);
    if (has_rank_in_name(piece.write.path)) world_size = std::max(world_size, writer.world_size);
  }
  if (ranks.size() >= world_size) return;
  file.ranks = static_cast<std::uint32_t>(ranks.size());
  file.expected_ranks = static_cast<std::uint32_t>(world_size);
  file.doubt_with_all_ranks = std::exchange(file.doubt, file.doubt_about_ranks());
}

timeline::SavedFile Tracker::describe(std::size_t index) const {
  const Save& save = history_.saves()[index];
  const Piece& lead = save.lead();
  const Piece& first = *std::ranges::min_element(
      save.pieces, {}, [](const Piece& piece) { return piece.write.started_ns; });
  timeline::SavedFile file{.path = lead.write.path,
                           .writer = first.write.writer,
                           .started_ns = first.write.started_ns,
                           .finished_ns = save.finished_ns(),
                           .launches_at_start = first.write.launches_at_start,
                           .step = step_of(lead),
                           .atomic = true,
                           .epoch = lead.inspection.epoch,
                           .format = lead.inspection.format,
                           .check = lead.check,
                           .evidence = lead.inspection.detail,
                           .doubt = doubt_about(index)};
  count_ranks(save, file);
  if (!file.epoch) file.epoch = epoch_in_name(lead.write.path);
  for (const Piece& piece : save.pieces) {
    if (!piece.is_there()) continue;
    file.bytes += piece.bytes();
    file.atomic &= piece.write.renamed;
    file.files.insert(file.files.end(), piece.files.begin(), piece.files.end());
    if (!file.step) file.step = piece.inspection.step;
    // A save is as good as its least checked piece.
    if (piece.check != "structure" && file.check != "none") {
      file.check = piece.check;
      file.evidence = piece.inspection.detail;
    }
  }
  return file;
}

// Notes what is wrong with the saves that are newer than the one that it returns.
std::optional<std::size_t> Tracker::find_last(CheckpointState& state) {
  for (std::size_t index = history_.saves().size(); index-- > 0;) {
    Save& save = history_.saves()[index];
    for (Piece& piece : save.pieces) look_again(piece);
    const Piece* damaged = save.damaged_piece();
    const Piece& piece = damaged != nullptr ? *damaged : save.lead();
    if (!piece.is_there()) continue;
    const std::string lacks =
        damaged != nullptr ? damaged->inspection.detail : what_it_lacks(index);
    if (lacks.empty() && save.is_there()) return index;
    if (state.unfinished || state.broken) continue;
    const EndKind writer = writer_of(piece.write).ending.kind;
    const bool is_growing = damaged == nullptr || (piece.is_folder && piece.check == "none");
    if (lacks.empty()) {
      state.broken = {piece.write.path, "a file that was saved with it has gone"};
    } else if (is_growing && (writer == EndKind::kRunning || writer == EndKind::kKilled)) {
      state.unfinished = {.path = piece.write.path,
                          .started_ns = save.started_ns(),
                          .overwrites = piece.write.replaced_bytes != 0,
                          .interrupted = writer == EndKind::kKilled,
                          .lacks = lacks};
    } else {
      state.broken = {piece.write.path, lacks};
    }
  }
  return std::nullopt;
}

// Saving another file does not mend a checkpoint.
std::optional<timeline::BrokenSave> Tracker::find_older_damage(std::size_t last) {
  std::set<std::string_view> saved_since;
  for (std::size_t index = last + 1; index-- > 0;) {
    for (Piece& piece : history_.saves()[index].pieces) {
      if (!saved_since.insert(piece.series).second || index == last) continue;
      look_again(piece);
      if (piece.is_there() && piece.is_damaged())
        return timeline::BrokenSave{piece.write.path, piece.inspection.detail};
    }
  }
  return std::nullopt;
}

// Empty for a file that is no part of a save.
std::optional<UnfinishedSave> Tracker::as_unfinished(const Write& file, const Save* last,
                                                     std::uint64_t now_ns) const {
  const Standing standing = recogniser_.by_name(file.path);
  if (standing != Standing::kNamed && is_backup(file.path)) return std::nullopt;
  const bool is_staged = recogniser_.is_staged(file.path);
  const bool overwrites = file.replaced_bytes != 0 && !is_staged;
  UnfinishedSave save{file.path, file.started_ns, overwrites, file.interrupted};
  save.staged = last != nullptr && last->was_staged_like(file.path);
  bool is_known = history_.is_known_note(file.path);
  // What a killed writer has truncated stays so until it is written again.
  if (file.interrupted && overwrites && standing >= Standing::kCheckpoint) return save;
  for (const Save& earlier : history_.saves()) {
    // A file that stays open from one save to the next is not part of them.
    if (&earlier != last && last != nullptr && file.started_ns < earlier.finished_ns() &&
        earlier.finished_ns() < last->started_ns()) {
      return std::nullopt;
    }
    for (const Piece& piece : earlier.pieces) {
      is_known |= piece.is_folder
                      ? timeline::is_under(checkpoint::series_of(file.path), piece.series)
                      : piece.series == series_of(file);
      save.overwrites |= timeline::is_under(file.path, piece.write.path) && piece.check != "none";
      save.overwrites |= file.path == piece.write.path;
    }
  }
  const bool is_gone_by =
      last != nullptr && (file.interrupted || !is_known) &&
      file.started_ns + (file.interrupted ? 0 : kKeptOpenNs) < last->started_ns();
  if (is_gone_by || (standing == Standing::kOther && !is_known)) return std::nullopt;
  if (!is_known && !save.staged && standing < Standing::kCheckpoint &&
      !checkpoint_folder_of(file.path)) {
    return std::nullopt;
  }
  save.staged = !is_known && (save.staged || is_staged);
  save.kept_open = !is_known && !save.staged && standing != Standing::kNamed &&
                   ((file.open_flags & O_ACCMODE) == O_RDWR ||
                    (!file.interrupted && file.started_ns + kKeptOpenNs < now_ns));
  return save;
}

void Tracker::find_open_save(CheckpointState& state, const Save* last, std::uint64_t now_ns) const {
  const auto harm = [](const UnfinishedSave& save) {
    return std::tuple(!save.staged, !save.kept_open, save.overwrites);
  };
  for (const Write& file : ledger_.open_files()) {
    if (auto save = as_unfinished(file, last, now_ns)) {
      if (!state.unfinished || harm(*save) > harm(*state.unfinished)) state.unfinished = save;
    } else if (state.candidate.empty() && (file.open_flags & O_ACCMODE) == O_RDWR &&
               !recogniser_.is_staged(file.path) &&
               recogniser_.by_name(file.path) != Standing::kOther) {
      state.candidate = file.path;
    }
  }
}

CheckpointState Tracker::state(std::uint64_t now_ns, Look look) {
  absorb(now_ns);
  CheckpointState state;
  state.any_seen = !first_path_.empty();
  state.patterns = patterns_;
  if (!candidate_.empty() && stamp_of(candidate_)) state.candidate = candidate_;
  const std::optional<std::size_t> index = find_last(state);
  const Save* last = index ? &history_.saves()[*index] : nullptr;
  find_open_save(state, last, now_ns);

  std::size_t copies = 0;
  for (std::size_t i = 0; i < history_.saves().size(); ++i) {
    const Save& save = history_.saves()[i];
    const bool is_finished = i + 1 < history_.saves().size() || i == index || !state.unfinished ||
                             state.unfinished->started_ns > save.finished_ns();
    if (is_finished)
      state.recent.push_back({save.started_ns(), save.finished_ns(), step_of(save.lead())});
    copies += save.is_there() && save.damaged_piece() == nullptr ? 1 : 0;
  }
  if (last != nullptr) {
    const Piece& lead = last->lead();
    state.last = describe(*index);
    state.overwrites_only_copy =
        copies == 1 && !lead.write.renamed && lead.write.replaced_bytes != 0;
    state.free_bytes = free_bytes_at(lead.write.path);
    if (look == Look::kThorough || now_ns >= next_listing_ns_ || leftover_) {
      leftover_ = find_leftover(lead);
      next_listing_ns_ = now_ns + kListingPeriodNs;
    }
    if (!state.broken) state.broken = leftover_ ? leftover_ : find_older_damage(*index);
  } else {
    state.overwrites_only_copy = state.unfinished && state.unfinished->overwrites;
  }
  // What is being written is partial, of course.
  if (state.unfinished && !state.unfinished->staged && state.broken &&
      timeline::is_under(state.unfinished->path, state.broken->path)) {
    state.broken.reset();
  }
  make_valid(state);
  return state;
}

}  // namespace gpuopt::checkpoint

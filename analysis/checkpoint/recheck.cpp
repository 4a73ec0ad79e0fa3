#include "analysis/checkpoint/recheck.hpp"

#include "analysis/checkpoint/piece.hpp"
#include "analysis/timeline/names.hpp"

namespace gpuopt::checkpoint {

void recheck(timeline::CheckpointState& saves) {
  if (!saves.last) return;
  timeline::SavedFile& last = *saves.last;
  // Other nodes' files cannot settle such a doubt.
  const auto doubt = [&](const std::string& why) { last.doubt = last.doubt_with_all_ranks = why; };
  if (last.files.empty() && (last.doubt.empty() || last.expected_ranks != 0))
    doubt("its files cannot be looked at again");
  for (const timeline::FileStamp& file : last.files) {
    const std::optional<timeline::FileStamp> now = stamp_of(file.path);
    if (now == file) continue;
    const Inspection found = inspect_file(file.path);
    if (!now || found.condition == Condition::kDamaged) {
      if (now) saves.broken = {file.path, found.detail};
      saves.last.reset();
      return;
    }
    doubt(std::string(timeline::file_name(file.path)) + " has changed since it was checked");
  }
}

}  // namespace gpuopt::checkpoint

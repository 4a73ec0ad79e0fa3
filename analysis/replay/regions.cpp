#include "analysis/replay/regions.hpp"

namespace gpuopt::replay {
namespace {

constexpr std::size_t kMostOpen = 256;

}  // namespace

void Regions::begin(const Mark& mark, std::vector<timeline::Region>& regions) {
  if (mark.thread >= open_.size()) open_.resize(mark.thread + 1);
  std::vector<Open>& ranges = open_[mark.thread];
  if (ranges.size() == kMostOpen) ranges.erase(ranges.begin());
  ranges.push_back({mark.object, mark.region, mark.time});
  if (mark.region != 0) ++regions[mark.region - 1].count;
}

// A range with an id may be ended by any thread.
void Regions::end(const Mark& mark, std::vector<timeline::Region>& regions) {
  for (std::size_t thread = 0; thread < open_.size(); ++thread) {
    if (mark.object == 0 && thread != mark.thread) continue;
    std::vector<Open>& ranges = open_[thread];
    const auto found = std::find_if(ranges.rbegin(), ranges.rend(),
                                    [&](const Open& range) { return range.id == mark.object; });
    if (found == ranges.rend()) continue;
    if (found->region != 0) regions[found->region - 1].host_ns += whole(mark.time - found->start);
    ranges.erase(std::next(found).base());
    return;
  }
}

void Regions::add(Window& window, std::vector<timeline::Region>& regions) {
  if (regions.empty()) return;
  const auto on_mark = [&](const Mark& mark) {
    if (mark.kind == Mark::Kind::kBeginRange) begin(mark, regions);
    if (mark.kind == Mark::Kind::kEndRange) end(mark, regions);
  };
  walk(window, on_mark, [&](Op& op) {
    if (op.thread >= open_.size()) return;
    for (const Open& range : open_[op.thread]) {
      if (range.region == 0 || range.region == op.region) continue;
      op.region = range.region;
      timeline::Region& region = regions[range.region - 1];
      if (op.kind == Kind::kLaunch) ++region.launches;
      region.device_ns += whole(op.sampled);
    }
  });
}

}  // namespace gpuopt::replay

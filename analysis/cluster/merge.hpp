#pragma once

// Makes one job of what several watchers have recorded, each by its own clock.

#include <string>
#include <vector>

#include "analysis/timeline/recording.hpp"

namespace gpuopt::cluster {

struct Part {
  std::string name;
  timeline::LoadedJob job{};
  bool is_quiet = false;
};

// A process's id in the merged job has its node above these bits.
inline constexpr unsigned kLocalIdBits = 32;

std::uint64_t on_first_clock(std::uint64_t time_ns, std::int64_t clock_offset_ns);

// The first part is the first node's. A single part stays as it is.
timeline::LoadedJob merge_parts(std::vector<Part> parts);

// Their times and ids are those of the merged job already.
timeline::CheckpointState merge_saves(const std::vector<const timeline::JobState*>& nodes);

}  // namespace gpuopt::cluster

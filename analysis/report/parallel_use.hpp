#pragma once

// How a job used its ranks, links and power. An empty optional means unknown.

#include <optional>
#include <string>
#include <vector>

#include "analysis/timeline/loads.hpp"

namespace gpuopt::report {

// A row for each rank and device.
struct RankRow {
  std::int32_t rank = -1;
  std::int32_t pid = 0;
  std::string host;
  std::optional<std::size_t> device{};  // an index into the report's
  std::uint64_t launches = 0;           // the process's, on all of its devices
  std::uint64_t peak_bytes = 0;
  std::optional<timeline::LoadTimes> times{};
  std::optional<double> step_s{};
};

struct Collective {
  std::string_view name;
  timeline::CallTotal calls;
  std::uint64_t bytes = 0;
};

// Summed over ranks.
struct Communication {
  std::vector<Collective> collectives;  // those that were called
  std::uint64_t peer_copies = 0;
  std::uint64_t peer_bytes = 0;
  std::optional<timeline::LoadTimes> times;

  bool took_place() const {
    return !collectives.empty() || peer_copies != 0 || (times && times->communication_ns != 0);
  }
};

struct Comparison {
  timeline::RunSummary baseline;
  std::optional<double> speed;
  std::optional<timeline::Efficiency> efficiency;
};

struct ParallelUse {
  timeline::RunSummary run;
  std::vector<RankRow> ranks;
  std::optional<double> imbalance;
  Communication communication;
  std::optional<double> joules_per_step;  // estimated: the mean power for a median step
  std::optional<Comparison> comparison;
};

ParallelUse parallel_use_of(const timeline::JobView& job);

}  // namespace gpuopt::report

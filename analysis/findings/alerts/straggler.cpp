#include "analysis/findings/alerts/alerts.hpp"
#include "analysis/timeline/loads.hpp"

namespace gpuopt::findings {
namespace {

using namespace timeline;

// An excess counts only if it is this much of the devices' busy time, and more than samples can get
// wrong.
constexpr double kLeastShareOfBusy = 0.1;
constexpr double kLeastExcessNs = 20e6;

struct Rank {
  const ProcessModel* process;
  double compute_ns;
  double exposed_ns;
  double step_ns;
};

double median_without(const Rank& one, const std::vector<Rank>& ranks, double Rank::*figure) {
  std::vector<double> others;
  for (const Rank& rank : ranks) {
    if (&rank != &one) others.push_back(rank.*figure);
  }
  std::ranges::sort(others);
  return others[others.size() / 2];
}

std::string text_of(double ns) {
  return duration(ns / 1e9);
}

Finding finding_about(const Rank& rank, const JobView& job, const std::string& clause) {
  const std::string name = name_of(*rank.process, job.state);
  return {.subject = name,
          .evidence = "The slowest is " + name + ": " + clause + '.',
          .basis = Basis::kSampled,
          .holds_now = true};
}

std::optional<Finding> alert(const JobView& job) {
  const double limit = 1 + share(job.state.alert_limits.straggler);
  std::vector<Load> loads = loads_of(job);
  std::erase_if(loads, [](const Load& load) { return load.process->identity.rank < 0; });
  std::uint64_t span_ns = 0;
  for (const Load& load : loads) span_ns = std::max(span_ns, load.process->time.span_ns());
  std::vector<Rank> ranks;
  double busy = 0;
  for (const auto& [process, device, times] : loads) {
    // A rank may touch another's device, for a copy or by mistake.
    if (!times || times->compute_ns == 0) continue;
    busy = std::max(busy, comparable(times->busy_ns, *times, span_ns, job.state.running));
    const Rank rank{process, comparable(times->compute_ns, *times, span_ns, job.state.running),
                    comparable(times->exposed_ns, *times, span_ns, job.state.running),
                    process->time.step ? static_cast<double>(process->time.step->median_ns) : 0};
    if (ranks.empty() || ranks.back().process->identity.rank != process->identity.rank) {
      ranks.push_back(rank);
    } else if (rank.compute_ns > ranks.back().compute_ns) {
      ranks.back() = rank;
    }
  }
  if (limit == 1 || ranks.size() < 2) return std::nullopt;
  const double least_ns = std::max(kLeastExcessNs, kLeastShareOfBusy * busy);

  const Rank& busiest = *std::ranges::max_element(ranks, {}, &Rank::compute_ns);
  const double compute = median_without(busiest, ranks, &Rank::compute_ns);
  if (busiest.compute_ns > limit * compute && busiest.compute_ns - compute > least_ns) {
    return finding_about(busiest, job,
                         fmt::format("its kernels took {}, and the median rank's {}",
                                     text_of(busiest.compute_ns), text_of(compute)));
  }
  // Whoever comes last to the collectives waits least in them.
  const Rank& latest = *std::ranges::min_element(ranks, {}, &Rank::exposed_ns);
  const double waited = median_without(latest, ranks, &Rank::exposed_ns);
  const double lead = waited - latest.exposed_ns;
  if (lead > least_ns && busy > limit * (busy - lead)) {
    return finding_about(latest, job,
                         fmt::format("it waited {} in collectives, and the median rank {}",
                                     text_of(latest.exposed_ns), text_of(waited)));
  }
  const Rank& slowest = *std::ranges::max_element(ranks, {}, &Rank::step_ns);
  const double step = median_without(slowest, ranks, &Rank::step_ns);
  if (step != 0 && slowest.step_ns > limit * step &&
      static_cast<double>(span_ns) * (1 - step / slowest.step_ns) > least_ns) {
    return finding_about(slowest, job,
                         fmt::format("its step takes {}, and the median rank's {}",
                                     text_of(slowest.step_ns), text_of(step)));
  }
  return std::nullopt;
}

}  // namespace

constinit const Rule kStraggler{
    .name = "straggler",
    .title = "One rank holds the others up",
    .reason =
        "Ranks meet at every collective and at the end, so the job goes at the pace of its "
        "slowest.",
    .advice = everywhere({"If it has more work, share the work more evenly. If it has the same, "
                          "its device or its host is slower: see its sensors, and run elsewhere.",
                          "shard = sorted_by_length[rank * n:(rank + 1) * n]",
                          "shard = sorted_by_length[rank::world_size]"}),
    .alert = alert};

}  // namespace gpuopt::findings

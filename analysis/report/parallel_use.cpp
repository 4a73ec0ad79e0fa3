#include "analysis/report/parallel_use.hpp"

#include <algorithm>
#include <map>

#include "analysis/timeline/clock.hpp"
#include "analysis/timeline/devices.hpp"

namespace gpuopt::report {
namespace {

using protocol::Counter;
using timeline::JobView;
using timeline::LoadTimes;
using timeline::ProcessModel;

struct Operation {
  std::string_view name;
  Counter bytes;
  std::array<std::string_view, 2> calls;
};

constexpr Operation kOperations[] = {
    {"all_reduce", Counter::kAllReduceBytes, {"ncclAllReduce"}},
    {"reduce", Counter::kReduceBytes, {"ncclReduce"}},
    {"broadcast", Counter::kBroadcastBytes, {"ncclBroadcast", "ncclBcast"}},
    {"all_gather", Counter::kAllGatherBytes, {"ncclAllGather"}},
    {"reduce_scatter", Counter::kReduceScatterBytes, {"ncclReduceScatter"}},
    {"all_to_all", Counter::kAllToAllBytes, {"ncclAlltoAll", "ncclAllToAll"}},
    {"gather", Counter::kGatherBytes, {"ncclGather"}},
    {"scatter", Counter::kScatterBytes, {"ncclScatter"}},
    {"send", Counter::kSendBytes, {"ncclSend"}},
    {"receive", Counter::kReceiveBytes, {"ncclRecv"}}};

Collective total_of(const Operation& operation, const JobView& job) {
  Collective sum{operation.name, {}};
  for (const ProcessModel* process : job.processes) {
    sum.bytes += process->totals.counter(operation.bytes);
    for (const auto& [name, total] : process->totals.calls) {
      if (name.empty() || std::ranges::count(operation.calls, name) == 0) continue;
      sum.calls.merge(total);
    }
  }
  return sum;
}

Communication communication_of(const JobView& job, const std::vector<timeline::Load>& loads) {
  Communication all;
  for (const Operation& operation : kOperations) {
    const Collective sum = total_of(operation, job);
    if (sum.calls.count != 0) all.collectives.push_back(sum);
  }
  for (const ProcessModel* process : job.processes) {
    all.peer_copies += process->totals.counter(Counter::kPeerCopies);
    all.peer_bytes += process->totals.counter(Counter::kPeerBytes);
  }
  LoadTimes sum;
  for (const timeline::Load& load : loads) {
    if (!load.times) continue;
    sum.compute_ns += load.times->compute_ns;
    sum.communication_ns += load.times->communication_ns;
    sum.exposed_ns += load.times->exposed_ns;
  }
  // Collectives inside a graph have no time of their own.
  if (sum.communication_ns != 0) all.times = sum;
  return all;
}

std::vector<RankRow> rows_of(const JobView& job, const std::vector<timeline::Load>& loads) {
  std::map<const timeline::DeviceState*, std::size_t> indices;
  const auto devices = timeline::uses_by_device(job);
  for (std::size_t index = 0; index < devices.size(); ++index) {
    for (const timeline::DeviceUse& use : devices[index]) indices[use.device] = index;
  }
  std::vector<RankRow> rows;
  for (const auto& [process, device, times] : loads) {
    RankRow& row =
        rows.emplace_back(RankRow{.rank = process->identity.rank,
                                  .pid = process->identity.pid,
                                  .host = job.state.host_of(process->node),
                                  .launches = process->totals.counter(Counter::kLaunches),
                                  .times = times});
    if (process->time.step) row.step_s = timeline::to_seconds(process->time.step->median_ns);
    if (device == nullptr) continue;
    row.device = indices[device];
    row.peak_bytes = device->live_bytes.peak;
  }
  return rows;
}

}  // namespace

ParallelUse parallel_use_of(const JobView& job) {
  const std::vector<timeline::Load> loads = timeline::loads_of(job);
  ParallelUse use;
  use.run = timeline::summarise(job);
  use.ranks = rows_of(job, loads);
  use.imbalance = timeline::imbalance_of(loads, job.state.running);
  use.communication = communication_of(job, loads);
  if (use.run.milliwatts != 0 && use.run.step_ns != 0) {
    use.joules_per_step =
        static_cast<double>(use.run.milliwatts) / 1000 * timeline::to_seconds(use.run.step_ns);
  }
  if (const auto& baseline = job.state.baseline) {
    use.comparison = {*baseline, timeline::speed_against(use.run, *baseline),
                      timeline::efficiency_of(use.run, *baseline, job.state.scaling)};
  }
  return use;
}

}  // namespace gpuopt::report

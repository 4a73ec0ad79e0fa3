#include "analysis/findings/alerts/alerts.hpp"
#include "analysis/timeline/loads.hpp"

namespace gpuopt::findings {
namespace {

using namespace timeline;

constexpr std::uint64_t kLeastExposedNs = 10'000'000;

double exposed_share(const LoadTimes& times) {
  return static_cast<double>(times.exposed_ns) / static_cast<double>(times.compute_ns);
}

// The other ranks' collectives also last until the slowest has joined them, which is no
// communication. So the rank that waits least tells what that takes.
std::optional<Finding> alert(const JobView& job) {
  const double limit = share(job.state.alert_limits.communication);
  const ProcessModel* process = nullptr;
  LoadTimes least;
  for (const Load& load : loads_of(job)) {
    if (!load.times || load.times->communication_ns == 0 || load.times->compute_ns == 0) continue;
    if (process != nullptr && exposed_share(*load.times) >= exposed_share(least)) continue;
    process = load.process;
    least = *load.times;
  }
  if (limit == 0 || least.exposed_ns < kLeastExposedNs || exposed_share(least) <= limit)
    return std::nullopt;
  return Finding{.evidence = fmt::format(
                     "Communication that no kernel hid took {}, which is {} of the {} of "
                     "compute. That is in {}, which waited least.",
                     duration(to_seconds(least.exposed_ns)), percent_of(exposed_share(least)),
                     duration(to_seconds(least.compute_ns)), name_of(*process, job.state)),
                 .basis = Basis::kSampled,
                 .holds_now = true};
}

}  // namespace

constinit const Rule kCommunicationBound{
    .name = "communication-bound",
    .title = "Communication holds the devices up",
    .reason =
        "While a collective or a peer copy runs with no kernel beside it, the device only waits "
        "for the link and for other ranks.",
    .advice = {{{"Communicate in a stream of its own while kernels run, in fewer and larger "
                 "pieces, or less often.",
                 "backward<<<g, b, 0, s>>>(layer);\nncclAllReduce(..., comm, s);",
                 "cudaEventRecord(done, s);\ncudaStreamWaitEvent(side, done, "
                 "0);\nncclAllReduce(..., comm, side);"},
                {"Communicate in a stream of its own while kernels run, in fewer and larger "
                 "pieces, or less often.",
                 "backward<<<g, b, 0, s>>>(layer);\nncclAllReduce(..., comm, s);",
                 "hipEventRecord(done, s);\nhipStreamWaitEvent(side, done, 0);\nncclAllReduce(..., "
                 "comm, side);"},
                {"Copy between devices in a queue of its own while kernels run, or less often.",
                 "clEnqueueCopyBuffer(q, ...);",
                 "clEnqueueCopyBuffer(side, ..., 1, &done, nullptr);"},
                {"Copy between devices in a queue of its own while kernels run, or less often.",
                 "queue.makeCommandBuffer()", "sideQueue.makeCommandBuffer()"}}},
    .alert = alert};

}  // namespace gpuopt::findings

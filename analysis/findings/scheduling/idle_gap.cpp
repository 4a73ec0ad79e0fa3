#include "analysis/findings/rules.hpp"

namespace gpuopt::findings {
namespace {

using namespace replay;
using namespace timeline;

constexpr std::uint64_t kLeastGaps = 4;
constexpr Nanos kLeastGap = 500 * kMicrosecond;

// Cautiously, the host's work hides behind its waits since the last gap. Hopefully, it also spreads
// over threads until the device no longer waits for it.
void edit(const Window& window, Edits& edits) {
  Nanos busy_until = window.busy_before;
  Nanos waited = 0;
  std::vector<const Op*> pauses;
  for (const Op& op : window.ops) {
    if (busy_until != 0 && op.think >= kLeastGap && op.start - busy_until >= kLeastGap)
      pauses.push_back(&op);
    if (op.uses_device()) {
      for (const Op* pause : pauses) {
        const Nanos idle = std::min(pause->think, pause->start - busy_until);
        const Nanos hidden = std::min(idle, waited);
        waited -= hidden;
        edits.note(op, 0, idle);
        edits.change(*pause).think = {pause->think - hidden, pause->think - idle};
      }
      if (!pauses.empty()) waited = 0;
      pauses.clear();
      busy_until = std::max(busy_until, op.device_end);
    }
    waited += op.blocked();
  }
}

void find(const ProcessModel& process, std::vector<Finding>& found) {
  const Fault* fault = fault_of(kIdleGap, process, kLeastGaps);
  if (fault == nullptr || process.lost_records() != 0) return;
  Finding finding =
      finding_of(kIdleGap, process, *fault,
                 fmt::format("In {} of {} on average, the device had no work, and the host was not "
                             "launching, copying, allocating or waiting.",
                             counted(fault->count, "gap"),
                             duration(to_seconds(fault->time_ns / fault->count))));
  finding.basis = Basis::kSampled;
  finding.details.emplace_back(
      "The low saving hides the host's work behind the device's. The high one also needs it spread "
      "over threads.");
  if (saves_enough(finding, process)) found.push_back(std::move(finding));
}

}  // namespace

const Rule kIdleGap{.name = "idle-gap",
                    .title = "The device stands idle while the host works",
                    .reason =
                        "The device runs only what has been queued. While the host loads, decodes "
                        "or logs with the queue empty, all of the multiprocessors wait.",
                    .advice = {{{"Queue the device's work first, and do the host's while it runs, "
                                 "or in other threads. The sites are where each gap ends.",
                                 "step<<<g, b>>>(batch);\n"
                                 "cudaDeviceSynchronize();\n"
                                 "prepare(next);",
                                 "step<<<g, b>>>(batch);\n"
                                 "prepare(next);\n"
                                 "cudaDeviceSynchronize();"},
                                {"Queue the device's work first, and do the host's while it runs, "
                                 "or in other threads. The sites are where each gap ends.",
                                 "step<<<g, b>>>(batch);\n"
                                 "hipDeviceSynchronize();\n"
                                 "prepare(next);",
                                 "step<<<g, b>>>(batch);\n"
                                 "prepare(next);\n"
                                 "hipDeviceSynchronize();"},
                                {"Queue and flush the device's work first, and do the host's while "
                                 "it runs. The sites are where each gap ends.",
                                 "clEnqueueNDRangeKernel(q, step, ...);\n"
                                 "clFinish(q);\n"
                                 "prepare(next);",
                                 "clEnqueueNDRangeKernel(q, step, ...);\n"
                                 "clFlush(q); prepare(next);\n"
                                 "clFinish(q);"},
                                {"Commit the device's work first, and do the host's while it runs. "
                                 "The sites are where each gap ends.",
                                 "work.commit()\n"
                                 "work.waitUntilCompleted()\n"
                                 "prepare(next)",
                                 "work.commit()\n"
                                 "prepare(next)\n"
                                 "work.waitUntilCompleted()"}}},
                    .find = find,
                    .edit = edit};

}  // namespace gpuopt::findings

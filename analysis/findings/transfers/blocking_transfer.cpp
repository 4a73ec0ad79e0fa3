#include "analysis/findings/rules.hpp"

namespace gpuopt::findings {
namespace {

using namespace replay;
using namespace timeline;

constexpr std::uint64_t kLeastCopies = 4;

void edit(const Window& window, Edits& edits) {
  namespace flags = protocol::call_flags;
  for (const Op& op : window.copies) {
    if (!op.is_upload() || !op.has(flags::kBlocking) || op.amount < kLargeCopyBytes) continue;
    const bool is_handled = op.has(flags::kShadowed | flags::kWaitSkipped);
    edits.note(op, op.amount, op.end - op.start, is_handled);
    if (is_handled) {
      ++edits.fault().settled;
      continue;
    }
    const bool is_discrete = window.devices[op.device].is_discrete;
    Edit& change = edits.change(op);
    change.host_goes_on = true;
    // Where memory is shared, the cores that run the kernels also make the copy.
    if (is_discrete) change.lane = Lane::kAhead;
    // Pinning the source is another rule's saving, so the host goes on staging it.
    if (is_discrete && op.has(flags::kPageable)) {
      change.work = Either();
    } else {
      change.own = {std::min(op.own, kSubmitCost), std::min(op.own, kSubmitCost)};
    }
  }
}

void find(const ProcessModel& process, std::vector<Finding>& found) {
  const Fault* fault = fault_of(kBlockingTransfer, process, kLeastCopies);
  if (fault == nullptr) return;
  Finding finding = finding_of(
      kBlockingTransfer, process, *fault,
      fmt::format("{} of {} in all held the host for {}.", counted(fault->count, "blocking upload"),
                  bytes(fault->bytes), time_of(*fault)));
  if (fault->handled != 0)
    finding.handled = fmt::format("gpuopt overlapped {} of them with earlier work.",
                                  percent(fault->handled, fault->count));
  if (fault->handled != 0 || saves_enough(finding, process)) found.push_back(std::move(finding));
}

}  // namespace

const Rule kBlockingTransfer{
    .name = "blocking-transfer",
    .title = "Blocking uploads take turns with the kernels",
    .reason =
        "A blocking upload waits for the stream's earlier kernels, and the host waits for the "
        "upload. The copy engine, the multiprocessors and the host could all work at once, yet "
        "here only one does at a time.",
    .advice = {{{"Upload the next batch into a second buffer, in a stream of its own, from pinned "
                 "memory.",
                 "cudaMemcpy(dev, batch[i], n, ...);\n"
                 "step<<<g, b>>>(dev);",
                 "cudaMemcpyAsync(dev[i % 2], batch[i], n, ..., copies);\n"
                 "cudaEventRecord(arrived, copies);\n"
                 "cudaStreamWaitEvent(work, arrived);\n"
                 "step<<<g, b, 0, work>>>(dev[i % 2]);"},
                {"Upload the next batch into a second buffer, in a stream of its own, from pinned "
                 "memory.",
                 "hipMemcpy(dev, batch[i], n, ...);\n"
                 "step<<<g, b>>>(dev);",
                 "hipMemcpyAsync(dev[i % 2], batch[i], n, ..., copies);\n"
                 "hipEventRecord(arrived, copies);\n"
                 "hipStreamWaitEvent(work, arrived);\n"
                 "step<<<g, b, 0, work>>>(dev[i % 2]);"},
                {"Write without blocking, and leave the source alone until its event is complete. "
                 "On a discrete device, use a second queue and buffer.",
                 "clEnqueueWriteBuffer(q, dev, CL_TRUE, ...);\n"
                 "clEnqueueNDRangeKernel(q, step, ...);",
                 "clEnqueueWriteBuffer(q, dev, CL_FALSE, ..., &written);\n"
                 "clEnqueueNDRangeKernel(q, step, ...);"},
                {"Keep several buffers in flight, and wait on a semaphore only to reuse one.",
                 "blits.commit(); blits.waitUntilCompleted()\n"
                 "work.commit()",
                 "inFlight.wait()\n"
                 "work.addCompletedHandler { _ in inFlight.signal() }\n"
                 "work.commit()"}}},
    .find = find,
    .edit = edit};

}  // namespace gpuopt::findings

#include "analysis/findings/rules.hpp"

namespace gpuopt::findings {
namespace {

using namespace replay;
using namespace timeline;

constexpr std::uint64_t kLeastCopies = 4;

// The replay keeps the order that the blocks need, so a copy that must wait saves nothing.
void edit(const Window& window, Edits& edits) {
  namespace flags = protocol::call_flags;
  if (window.copies.empty()) return;
  std::array<bool, kMaxStreams> runs_kernels{};
  for (const Op& op : window.work) runs_kernels[op.stream] |= op.kind == Kind::kLaunch;
  for (const Op& op : window.copies) {
    if (!op.crosses_link() || op.awaits != Awaits::kNothing ||
        op.has(flags::kBlocking | flags::kShadowed) || op.amount < kLargeCopyBytes ||
        op.word_count == 0 || !window.devices[op.device].is_discrete ||
        (!runs_kernels[op.stream] && op.order != Order::kLegacy)) {
      continue;
    }
    edits.note(op, op.amount, op.work);
    edits.change(op).lane = Lane::kAside;
  }
}

void find(const ProcessModel& process, std::vector<Finding>& found) {
  const Fault* fault = fault_of(kSerialStreams, process, kLeastCopies);
  if (fault == nullptr) return;
  Finding finding =
      finding_of(kSerialStreams, process, *fault,
                 fmt::format("{}, of {} on the device, took turns with kernels.",
                             counted(fault->count, "asynchronous copy", "asynchronous copies"),
                             time_of(*fault)));
  finding.basis = Basis::kSampled;
  if (saves_enough(finding, process)) found.push_back(std::move(finding));
}

}  // namespace

const Rule kSerialStreams{
    .name = "serial-streams",
    .title = "Copies queue behind kernels that do not use their memory",
    .reason =
        "The copy engines work beside the multiprocessors, but one stream runs one thing at a "
        "time, and the legacy default stream also waits for the others.",
    .advice = {{{"Give independent pieces of work streams of their own.",
                 "cudaMemcpyAsync(dev[i], host[i], n, ..., s);\n"
                 "step<<<g, b, 0, s>>>(dev[i]);",
                 "cudaMemcpyAsync(dev[i], host[i], n, ..., s[i % 2]);\n"
                 "step<<<g, b, 0, s[i % 2]>>>(dev[i]);"},
                {"Give independent pieces of work streams of their own.",
                 "hipMemcpyAsync(dev[i], host[i], n, ..., s);\n"
                 "step<<<g, b, 0, s>>>(dev[i]);",
                 "hipMemcpyAsync(dev[i], host[i], n, ..., s[i % 2]);\n"
                 "step<<<g, b, 0, s[i % 2]>>>(dev[i]);"},
                {"Give independent pieces of work queues of their own.",
                 "clEnqueueWriteBuffer(q, dev[i], CL_FALSE, ...);\n"
                 "clEnqueueNDRangeKernel(q, step, ...);",
                 "clEnqueueWriteBuffer(q[i % 2], dev[i], CL_FALSE, ...);\n"
                 "clEnqueueNDRangeKernel(q[i % 2], step, ...);"},
                {"Put the blits in a queue of their own, and order the two with an MTLEvent.",
                 "let blits = queue.makeCommandBuffer()!",
                 "let blits = copyQueue.makeCommandBuffer()!\n"
                 "blits.encodeSignalEvent(arrived, value: i)\n"
                 "work.encodeWaitForEvent(arrived, value: i)"}}},
    .find = find,
    .edit = edit};

}  // namespace gpuopt::findings

#include "analysis/findings/rules.hpp"

namespace gpuopt::findings {
namespace {

using namespace replay;
using namespace timeline;

constexpr std::uint64_t kLeastWaits = 8;

// Whether the host could learn anything from the end of this op, or reuse memory because of it.
bool concerns_host(const Window& window, const Op& op) {
  if (op.kind == Kind::kCopy && op.direction != protocol::Direction::kDeviceToDevice)
    return !op.has(protocol::call_flags::kBlocking);
  if (op.is_blind) return window.has_host_visible_blocks || !op.is_kernel();
  return std::ranges::any_of(window.blocks_of(op), [](const BlockUse& block) {
    return block.kind != protocol::MemoryKind::kDevice;
  });
}

// Such a wait covers one thread's work in one stream, and more work in that stream follows it.
void edit(const Window& window, Edits& edits) {
  const Op* last_work = nullptr;
  const Op* wait = nullptr;
  bool is_needed = true;  // the work before the window is unknown
  const auto on_mark = [&](const Mark& mark) {
    if (mark.kind != Mark::Kind::kWatch && mark.kind != Mark::Kind::kEscape) return;
    wait = nullptr;
    is_needed = true;
  };
  walk(window, on_mark, [&](const Op& op) {
    if (op.uses_device()) {
      const bool goes_on = last_work != nullptr && last_work->stream == op.stream &&
                           last_work->thread == op.thread && op.stream != kOtherStreams;
      if (wait != nullptr && goes_on) {
        edits.note(*wait, 0, wait->end - wait->start);
        edits.change(*wait).dropped = true;
      }
      is_needed |= (!goes_on && last_work != nullptr) || concerns_host(window, op);
      last_work = &op;
      wait = nullptr;
    } else if (op.kind == Kind::kWait) {
      const bool covers = last_work != nullptr && last_work->device == op.device &&
                          (op.awaits == Awaits::kDevice ||
                           (op.awaits == Awaits::kStream && op.stream == last_work->stream));
      wait = covers && !is_needed ? &op : nullptr;
      is_needed &= !covers;
    }
  });
}

void find(const ProcessModel& process, std::vector<Finding>& found) {
  const Fault* fault = fault_of(kNeedlessSync, process, kLeastWaits);
  if (fault == nullptr || process.lost_records() != 0) return;
  Finding finding =
      finding_of(kNeedlessSync, process, *fault,
                 fmt::format("{}, of {} in all, stood between two pieces of work in one stream, "
                             "with nothing on its way to or from the host.",
                             counted(fault->count, "wait"), time_of(*fault)));
  finding.details.emplace_back(
      "Keep a wait that is there for a timer on the host, or for another process.");
  if (saves_enough(finding, process)) found.push_back(std::move(finding));
}

}  // namespace

const Rule kNeedlessSync{
    .name = "needless-sync",
    .title = "The host waits for results that it does not read",
    .reason =
        "A stream runs its work in order without the host's help. A wait empties the queue, so the "
        "device stands idle until the host has woken up and queued the next piece.",
    .advice = {{{"Remove the wait. Check for errors where the host next needs a result.",
                 "first<<<g, b>>>(p);\n"
                 "cudaDeviceSynchronize();\n"
                 "second<<<g, b>>>(p);",
                 "first<<<g, b>>>(p);\n"
                 "second<<<g, b>>>(p);"},
                {"Remove the wait. Check for errors where the host next needs a result.",
                 "first<<<g, b>>>(p);\n"
                 "hipDeviceSynchronize();\n"
                 "second<<<g, b>>>(p);",
                 "first<<<g, b>>>(p);\n"
                 "second<<<g, b>>>(p);"},
                {"Remove the wait: an in-order queue keeps the order. clFlush starts the work "
                 "without waiting.",
                 "clEnqueueNDRangeKernel(q, first, ...);\n"
                 "clFinish(q);\n"
                 "clEnqueueNDRangeKernel(q, second, ...);",
                 "clEnqueueNDRangeKernel(q, first, ...);\n"
                 "clEnqueueNDRangeKernel(q, second, ...);"},
                {"Remove the wait: a queue runs its command buffers in order.",
                 "first.commit()\n"
                 "first.waitUntilCompleted()\n"
                 "second.commit()",
                 "first.commit()\n"
                 "second.commit()"}}},
    .find = find,
    .edit = edit};

}  // namespace gpuopt::findings

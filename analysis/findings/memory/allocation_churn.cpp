#include "analysis/findings/rules.hpp"
#include "analysis/replay/first_touch.hpp"

namespace gpuopt::findings {
namespace {

using namespace replay;
using namespace timeline;

constexpr std::uint64_t kLeastRepeats = 8;
// From this size on, glibc always maps new pages; below it, it may reuse old ones.
constexpr std::uint64_t kAlwaysFreshBytes = 32 << 20;

void spare_page_faults(const Window& window, const Op& op, Edits& edits) {
  Either bytes;
  for (const BlockUse& block : window.blocks_of(op)) {
    if (!block.is_first || !block.is_recycled) continue;
    bytes.hopeful += static_cast<double>(block.bytes);
    if (block.bytes >= kAlwaysFreshBytes) bytes.cautious += static_cast<double>(block.bytes);
  }
  if (bytes.hopeful < kLargeCopyBytes) return;
  const auto less = [&](Nanos time) {
    const auto without = [&](double fresh) {
      return std::max(0.0, time - fresh * first_touch_cost());
    };
    return Either{without(bytes.cautious), without(bytes.hopeful)};
  };
  Edit& change = edits.change(op);
  change.work = less(op.work);
  if (op.awaits != Awaits::kNothing) change.own = less(op.own);
}

void edit(const Window& window, Edits& edits) {
  if (window.first_uses_recycled_block) {
    for (const Op& op : window.work) {
      if (window.devices[op.device].shares_host_memory) spare_page_faults(window, op, edits);
    }
  }
  for (const Op& op : window.memory_calls) {
    if (op.repeat != Repeat::kSize) continue;
    edits.change(op).dropped = true;
    if (op.kind == Kind::kAllocate) {
      edits.note(op, op.amount, op.own, op.has(protocol::call_flags::kPooled));
    } else {
      edits.fault().time_ns += whole(op.own);
    }
  }
}

void find(const ProcessModel& process, std::vector<Finding>& found) {
  const Fault* fault = fault_of(kAllocationChurn, process, kLeastRepeats);
  if (fault == nullptr) return;
  Finding finding = finding_of(
      kAllocationChurn, process, *fault,
      fmt::format("{} of {} in all asked for a size that their line had freed before. They and "
                  "their frees took {}.",
                  counted(fault->count, "allocation"), bytes(fault->bytes), time_of(*fault)));
  if (fault->handled != 0)
    finding.handled =
        fmt::format("The pool served {} of them.", percent(fault->handled, fault->count));
  if (fault->handled != 0 || costs_enough(finding, process, *fault))
    found.push_back(std::move(finding));
}

}  // namespace

const Rule kAllocationChurn{
    .name = "allocation-churn",
    .title = "The same sizes are allocated and freed again and again",
    .reason =
        "An allocation maps pages into the device's address space, and a free first waits for all "
        "of the device's work. On a device that shares the host's memory, each new page also "
        "faults when it is first touched.",
    .advice = {{{"Allocate once outside the loop, or use cudaMallocAsync, which keeps a pool.",
                 "for (...) {\n"
                 "  cudaMalloc(&p, n); step(p); cudaFree(p);\n"
                 "}",
                 "cudaMalloc(&p, n);\n"
                 "for (...) step(p);\n"
                 "cudaFree(p);"},
                {"Allocate once outside the loop, or use hipMallocAsync, which keeps a pool.",
                 "for (...) {\n"
                 "  hipMalloc(&p, n); step(p); hipFree(p);\n"
                 "}",
                 "hipMalloc(&p, n);\n"
                 "for (...) step(p);\n"
                 "hipFree(p);"},
                {"Create the buffer once outside the loop.",
                 "for (...) {\n"
                 "  b = clCreateBuffer(...); step(b); clReleaseMemObject(b);\n"
                 "}",
                 "b = clCreateBuffer(...);\n"
                 "for (...) step(b);\n"
                 "clReleaseMemObject(b);"},
                {"Make the buffer once outside the loop, or take it from an MTLHeap.",
                 "for _ in steps {\n"
                 "  step(device.makeBuffer(length: n)!)\n"
                 "}",
                 "let buffer = device.makeBuffer(length: n)!\n"
                 "for _ in steps { step(buffer) }"}}},
    .find = find,
    .edit = edit};

}  // namespace gpuopt::findings

#include "analysis/findings/rules.hpp"

namespace gpuopt::findings {
namespace {

using namespace replay;
using namespace timeline;

constexpr std::size_t kLeastRun = 16;
constexpr std::uint64_t kLeastLaunches = 64;
// Longer than this between two, and the host is doing more than launching.
constexpr Nanos kMostPause = 50 * kMicrosecond;

// The run becomes one launch. The short pauses are the dispatch of each, and go with them.
void capture(const std::vector<const Op*>& run, Edits& edits) {
  if (run.size() < kLeastRun) return;
  for (const Op* launch : run) {
    edits.note(*launch, 0, launch->own + launch->think);
    if (launch == run.front()) continue;
    Edit& change = edits.change(*launch);
    change.own = change.think = Either();
  }
}

void edit(const Window& window, Edits& edits) {
  std::vector<const Op*> run;
  for (const Op& op : window.ops) {
    const bool is_short =
        op.is_kernel() && op.is_timed && op.sampled < op.own + std::min(op.think, kMostPause);
    if (!run.empty() && (!is_short || op.thread != run.back()->thread || op.think > kMostPause)) {
      capture(run, edits);
      run.clear();
    }
    if (is_short) run.push_back(&op);
  }
  capture(run, edits);
}

void find(const ProcessModel& process, std::vector<Finding>& found) {
  const Fault* fault = fault_of(kLaunchBound, process, kLeastLaunches);
  if (fault == nullptr) return;
  Finding finding = finding_of(
      kLaunchBound, process, *fault,
      fmt::format("{} came in runs of {} or more, and each kernel was over before the next launch.",
                  counted(fault->count, "launch", "launches"), kLeastRun));
  finding.basis = Basis::kSampled;
  if (saves_enough(finding, process)) found.push_back(std::move(finding));
}

}  // namespace

const Rule kLaunchBound{
    .name = "launch-bound",
    .title = "Kernels end sooner than the host can launch them",
    .reason =
        "A launch costs the host some microseconds. When kernels are shorter than that, the queue "
        "runs dry after each one, and a faster device would change nothing.",
    .advice = {{{"Capture the sequence in a CUDA graph, or give each launch more work.",
                 "for (...) small<<<g, b, 0, s>>>(p);",
                 "cudaStreamBeginCapture(s, mode);\n"
                 "for (...) small<<<g, b, 0, s>>>(p);\n"
                 "cudaStreamEndCapture(s, &graph); // instantiate it once\n"
                 "cudaGraphLaunch(instance, s);"},
                {"Capture the sequence in a HIP graph, or give each launch more work.",
                 "for (...) small<<<g, b, 0, s>>>(p);",
                 "hipStreamBeginCapture(s, mode);\n"
                 "for (...) small<<<g, b, 0, s>>>(p);\n"
                 "hipStreamEndCapture(s, &graph); // instantiate it once\n"
                 "hipGraphLaunch(instance, s);"},
                {"Give each launch more work, or record the sequence in a command buffer "
                 "(cl_khr_command_buffer).",
                 "for (int i = 0; i < n; ++i)\n"
                 "  clEnqueueNDRangeKernel(q, small, 1, NULL, &items, ...);",
                 "size_t all = n * items;\n"
                 "clEnqueueNDRangeKernel(q, small, 1, NULL, &all, ...);"},
                {"Encode the sequence in one command buffer, or in an indirect one.",
                 "for _ in 0..<n {\n"
                 "  let c = queue.makeCommandBuffer()!; encode(c); c.commit()\n"
                 "}",
                 "let c = queue.makeCommandBuffer()!\n"
                 "for _ in 0..<n { encode(c) }\n"
                 "c.commit()"}}},
    .find = find,
    .edit = edit};

}  // namespace gpuopt::findings

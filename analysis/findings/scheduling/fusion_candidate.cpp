#include "analysis/findings/rules.hpp"

namespace gpuopt::findings {
namespace {

using namespace replay;
using namespace timeline;

constexpr std::uint64_t kLeastPairs = 8;
constexpr std::uint64_t kMostBytesPerThread = 16;
constexpr Nanos kLaunchSized = 10 * kMicrosecond;
constexpr double kLeastShareOfPeak = 0.2;
// Stands in for a peak that is unknown, in bytes a nanosecond.
constexpr double kSlowestMemory = 5;

double footprint(const Window& window, const Op& op) {
  double bytes = 0;
  for (const BlockUse& block : window.blocks_of(op)) bytes += static_cast<double>(block.bytes);
  return bytes;
}

// Each block has at most one small element for each thread, and arithmetic does not set its time.
bool is_element_wise(const Window& window, const Op& op) {
  if (!op.is_kernel() || !op.is_timed || op.word_count == 0) return false;
  const auto fits = [&](const BlockUse& block) {
    return block.bytes / kMostBytesPerThread <= op.amount;
  };
  const double peak = std::max(window.devices[op.device].memory_per_ns, kSlowestMemory);
  return std::ranges::all_of(window.blocks_of(op), fits) &&
         (op.sampled <= kLaunchSized ||
          footprint(window, op) >= kLeastShareOfPeak * peak * op.sampled);
}

double shared_bytes(const Window& window, const Op& first, const Op& second) {
  double bytes = 0;
  for (const BlockUse& block : window.blocks_of(first)) {
    const auto others = window.blocks_of(second);
    if (block.bytes >= first.amount &&
        std::ranges::find(others, block.id, &BlockUse::id) != others.end())
      bytes += static_cast<double>(block.bytes);
  }
  return bytes;
}

// The fused kernel takes as long as the longer one, or as its share of their memory traffic.
void edit(const Window& window, Edits& edits) {
  const Op* first = nullptr;
  for (const Op& op : window.ops) {
    const bool follows = first != nullptr && op.kind == Kind::kLaunch &&
                         op.stream == first->stream && op.kernel != first->kernel &&
                         op.amount == first->amount;
    const double shared = follows ? shared_bytes(window, *first, op) : 0;
    if (shared == 0 || !is_element_wise(window, *first) || !is_element_wise(window, op)) {
      first = op.kind == Kind::kLaunch ? &op : nullptr;
      continue;
    }
    const double traffic = footprint(window, *first) + footprint(window, op);
    const Nanos by_traffic = (first->work + op.work) * (traffic - shared) / traffic;
    const Nanos longer = std::max(first->work, op.work);
    edits.note(*first, whole(shared), first->work + op.work);
    edits.fault().kernels.add(op.kernel);
    edits.change(*first).work = {std::max(by_traffic, longer), std::min(by_traffic, longer)};
    edits.change(op).dropped = true;
    first = nullptr;
  }
}

void find(const ProcessModel& process, std::vector<Finding>& found) {
  const Fault* fault = fault_of(kFusionCandidate, process, kLeastPairs);
  if (fault == nullptr) return;
  Finding finding = finding_of(
      kFusionCandidate, process, *fault,
      fmt::format(
          "{} of kernels ran back to back, with as many threads each and a block in common.",
          counted(fault->count, "pair")));
  for (const auto& kernel : fault->kernels.most_frequent_first())
    finding.kernels.push_back(kernel_name(process, kernel.value));
  finding.basis = Basis::kSampled;
  finding.details.emplace_back(
      "They can be fused only if each thread of the second reads what its own twin in the first "
      "wrote. That is not checked.");
  if (saves_enough(finding, process)) found.push_back(std::move(finding));
}

}  // namespace

const Rule kFusionCandidate{
    .name = "fusion-candidate",
    .title = "Element-wise kernels pass their results through memory",
    .reason =
        "Such a kernel's time goes on its launch and on moving each element from and to memory, "
        "not on arithmetic. One kernel keeps the element in a register between the steps.",
    .advice = {{{"Do both steps in one kernel.",
                 "scale<<<g, b>>>(x);\n"
                 "shift<<<g, b>>>(x);",
                 "scale_and_shift<<<g, b>>>(x);"},
                {"Do both steps in one kernel.",
                 "scale<<<g, b>>>(x);\n"
                 "shift<<<g, b>>>(x);",
                 "scale_and_shift<<<g, b>>>(x);"},
                {"Do both steps in one kernel.",
                 "clEnqueueNDRangeKernel(q, scale, ...);\n"
                 "clEnqueueNDRangeKernel(q, shift, ...);",
                 "clEnqueueNDRangeKernel(q, scale_and_shift, ...);"},
                {"Do both steps in one kernel.",
                 "dispatch(scale, x)\n"
                 "dispatch(shift, x)",
                 "dispatch(scaleAndShift, x)"}}},
    .find = find,
    .edit = edit};

}  // namespace gpuopt::findings

#include "analysis/findings/rules.hpp"

namespace gpuopt::findings {
namespace {

using namespace replay;
using namespace timeline;

constexpr std::uint64_t kLeastCopies = 4;
constexpr double kLeastShareOfLink = 0.8;

void edit(const Window& window, Edits& edits) {
  for (const Op& op : window.copies) {
    const double link = window.devices[op.device].link_per_ns;
    if (!op.crosses_link() || op.has(protocol::call_flags::kPageable) ||
        op.amount < kLargeCopyBytes ||
        static_cast<double>(op.amount) >= kLeastShareOfLink * link * op.sampled ||
        !window.devices[op.device].is_discrete) {
      continue;
    }
    edits.note(op, op.amount, op.sampled);
    Edit& change = edits.change(op);
    speed_up(op, window.devices[op.device], change);
    // Larger pieces also take fewer calls.
    if (op.awaits == Awaits::kNothing) change.own = Either();
  }
}

void find(const ProcessModel& process, std::vector<Finding>& found) {
  const Fault* fault = fault_of(kLowBandwidth, process, kLeastCopies);
  if (fault == nullptr || fault->time_ns == 0) return;
  Finding finding = finding_of(
      kLowBandwidth, process, *fault,
      fmt::format("{} of {} on average ran at {}, on a link of {}.",
                  counted(fault->count, "copy", "copies"), bytes(fault->bytes / fault->count),
                  rate(static_cast<double>(fault->bytes) / to_seconds(fault->time_ns)),
                  describe_link(process)));
  finding.basis = Basis::kSampled;
  if (saves_enough(finding, process)) found.push_back(std::move(finding));
}

}  // namespace

const Rule kLowBandwidth{
    .name = "low-bandwidth",
    .title = "Pinned copies stay under 80% of the link's rate",
    .reason =
        "A copy reaches the link's rate only when it is several MiB long, its host memory is on "
        "the device's own NUMA node, and no other device is using the same link.",
    .advice = {{{"Copy in larger pieces, and run on the device's NUMA node.",
                 "for (size_t at = 0; at < n; at += piece)\n"
                 "  cudaMemcpyAsync(dev + at, host + at, piece, ...);",
                 "cudaMemcpyAsync(dev, host, n, ...);"},
                {"Copy in larger pieces, and run on the device's NUMA node.",
                 "for (size_t at = 0; at < n; at += piece)\n"
                 "  hipMemcpyAsync(dev + at, host + at, piece, ...);",
                 "hipMemcpyAsync(dev, host, n, ...);"},
                {"Write in larger pieces, and run on the device's NUMA node.",
                 "for (size_t at = 0; at < n; at += piece)\n"
                 "  clEnqueueWriteBuffer(q, dev, ..., at, piece, ...);",
                 "clEnqueueWriteBuffer(q, dev, ..., 0, n, ...);"},
                {"Blit in larger pieces.",
                 "for at in stride(from: 0, to: n, by: piece) {\n"
                 "  blit.copy(from: host, ..., size: piece)\n"
                 "}",
                 "blit.copy(from: host, ..., size: n)"}}},
    .find = find,
    .edit = edit};

}  // namespace gpuopt::findings

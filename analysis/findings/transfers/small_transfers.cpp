#include "analysis/findings/rules.hpp"

namespace gpuopt::findings {
namespace {

using namespace replay;
using namespace timeline;

constexpr std::uint64_t kMostBytes = 64 << 10;
constexpr std::size_t kLeastRun = 8;
// Longer than this between two, and the host was making the second one's data.
constexpr Nanos kMostPause = 50 * kMicrosecond;
// The rate of the one large copy, in bytes a nanosecond.
constexpr Either kRate{5, 25};

void merge(const std::vector<const Op*>& run, Edits& edits) {
  if (run.size() < kLeastRun) return;
  double total = 0;
  for (const Op* copy : run) {
    edits.note(*copy, copy->amount, copy->own);
    edits.change(*copy).dropped = copy != run.back();
    total += static_cast<double>(copy->amount);
  }
  const Op& last = *run.back();
  const auto longer = [&](Nanos time) {
    return Either{time + total / kRate.cautious, time + total / kRate.hopeful};
  };
  Edit& change = edits.change(last);
  change.work = longer(last.work);
  if (last.awaits != Awaits::kNothing) change.own = longer(last.own);
}

void edit(const Window& window, Edits& edits) {
  std::vector<const Op*> run;
  for (const Op& op : window.copies) {
    const bool is_small = op.crosses_link() && op.amount <= kMostBytes;
    if (!run.empty() &&
        (!is_small || &op != run.back() + 1 || op.direction != run.back()->direction ||
         op.stream != run.back()->stream || op.think > kMostPause)) {
      merge(run, edits);
      run.clear();
    }
    if (is_small) run.push_back(&op);
  }
  merge(run, edits);
}

void find(const ProcessModel& process, std::vector<Finding>& found) {
  const Fault* fault = fault_of(kSmallTransfers, process, kLeastRun);
  if (fault == nullptr) return;
  Finding finding = finding_of(
      kSmallTransfers, process, *fault,
      fmt::format("{} of {} on average came in runs of {} or more, and took {} on the host.",
                  counted(fault->count, "copy", "copies"), bytes(fault->bytes / fault->count),
                  kLeastRun, time_of(*fault)));
  if (costs_enough(finding, process, *fault)) found.push_back(std::move(finding));
}

}  // namespace

const Rule kSmallTransfers{
    .name = "small-transfers",
    .title = "Many small copies follow one another",
    .reason =
        "Each copy costs a call and a round trip to the device, some microseconds in all. Below "
        "about 64 KiB that is more than the bytes take.",
    .advice = {{{"Gather the pieces in one host buffer, and copy it once.",
                 "for (int i = 0; i < rows; ++i)\n"
                 "  cudaMemcpy(dev + i * w, host[i], w, ...);",
                 "pack(host, packed);\n"
                 "cudaMemcpy(dev, packed, rows * w, ...);"},
                {"Gather the pieces in one host buffer, and copy it once.",
                 "for (int i = 0; i < rows; ++i)\n"
                 "  hipMemcpy(dev + i * w, host[i], w, ...);",
                 "pack(host, packed);\n"
                 "hipMemcpy(dev, packed, rows * w, ...);"},
                {"Gather the pieces in one host buffer, or use clEnqueueWriteBufferRect.",
                 "for (int i = 0; i < rows; ++i)\n"
                 "  clEnqueueWriteBuffer(q, dev, CL_TRUE, i * w, w, host[i], ...);",
                 "pack(host, packed);\n"
                 "clEnqueueWriteBuffer(q, dev, CL_TRUE, 0, rows * w, packed, ...);"},
                {"Gather the pieces in one buffer, and blit it once.",
                 "for row in rows {\n"
                 "  blit.copy(from: row, ..., size: w)\n"
                 "}",
                 "blit.copy(from: packed, ..., size: rows.count * w)"}}},
    .find = find,
    .edit = edit};

}  // namespace gpuopt::findings

#include "analysis/findings/rules.hpp"

namespace gpuopt::findings {
namespace {

using namespace replay;
using namespace timeline;

constexpr std::uint64_t kLeastCopies = 2;

void edit(const Window& window, Edits& edits) {
  for (const Op& op : window.copies) {
    if (op.repeat != Repeat::kDuplicate) continue;
    edits.note(op, op.amount, op.own);
    edits.change(op).dropped = true;
  }
}

void find(const ProcessModel& process, std::vector<Finding>& found) {
  const Fault* fault = fault_of(kDuplicateTransfer, process, kLeastCopies);
  if (fault == nullptr) return;
  Finding finding = finding_of(kDuplicateTransfer, process, *fault,
                               fmt::format("{} of {} in all had the fingerprint of an earlier one. "
                                           "A full hash confirmed a repeat at each site.",
                                           counted(fault->count, "upload"), bytes(fault->bytes)));
  finding.basis = Basis::kSampled;
  if (costs_enough(finding, process, *fault)) found.push_back(std::move(finding));
}

}  // namespace

const Rule kDuplicateTransfer{
    .name = "duplicate-transfer",
    .title = "The same bytes are uploaded again",
    .reason =
        "The link to the host is tens of times slower than the device's own memory. Bytes that "
        "have crossed it once are cheaper to keep there, or to copy within the device.",
    .advice = {{{"Upload once, and keep the data on the device.",
                 "for (...) {\n"
                 "  cudaMemcpy(dev, table, n, ...); step(dev);\n"
                 "}",
                 "cudaMemcpy(dev, table, n, ...);\n"
                 "for (...) step(dev);"},
                {"Upload once, and keep the data on the device.",
                 "for (...) {\n"
                 "  hipMemcpy(dev, table, n, ...); step(dev);\n"
                 "}",
                 "hipMemcpy(dev, table, n, ...);\n"
                 "for (...) step(dev);"},
                {"Write once, and keep the data in its buffer.",
                 "for (...) {\n"
                 "  clEnqueueWriteBuffer(q, dev, ..., table, ...); step(dev);\n"
                 "}",
                 "clEnqueueWriteBuffer(q, dev, ..., table, ...);\n"
                 "for (...) step(dev);"},
                {"Fill the buffer once, and keep it.",
                 "for _ in steps {\n"
                 "  step(device.makeBuffer(bytes: table, length: n)!)\n"
                 "}",
                 "let b = device.makeBuffer(bytes: table, length: n)!\n"
                 "for _ in steps { step(b) }"}}},
    .find = find,
    .edit = edit};

}  // namespace gpuopt::findings

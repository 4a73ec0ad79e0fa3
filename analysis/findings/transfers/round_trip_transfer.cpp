#include "analysis/findings/rules.hpp"

namespace gpuopt::findings {
namespace {

using namespace replay;
using namespace timeline;

constexpr std::uint64_t kLeastCopies = 2;

void edit(const Window& window, Edits& edits) {
  for (const Op& op : window.copies) {
    if (op.repeat != Repeat::kRoundTrip) continue;
    edits.note(op, op.amount, op.own);
    edits.change(op).dropped = true;
    if (op.source != 0) edits.change(window.ops[op.source - 1]).dropped = true;
  }
}

void find(const ProcessModel& process, std::vector<Finding>& found) {
  const Fault* fault = fault_of(kRoundTripTransfer, process, kLeastCopies);
  if (fault == nullptr) return;
  Finding finding = finding_of(kRoundTripTransfer, process, *fault,
                               fmt::format("{} of {} in all had the fingerprint of an earlier "
                                           "download. A full hash confirmed one at each site.",
                                           counted(fault->count, "upload"), bytes(fault->bytes)));
  finding.basis = Basis::kSampled;
  finding.details.emplace_back("The saving takes the host to have no other use for the download.");
  if (costs_enough(finding, process, *fault)) found.push_back(std::move(finding));
}

}  // namespace

const Rule kRoundTripTransfer{
    .name = "round-trip-transfer",
    .title = "Downloaded bytes are uploaded again unchanged",
    .reason =
        "The data crosses the link twice to end where it began, and the device has nothing to do "
        "until it is back.",
    .advice = {{{"Pass the device's buffer on to the next step.",
                 "cudaMemcpy(host, a, n, cudaMemcpyDeviceToHost);\n"
                 "cudaMemcpy(b, host, n, cudaMemcpyHostToDevice);\n"
                 "next<<<g, t>>>(b);",
                 "next<<<g, t>>>(a);"},
                {"Pass the device's buffer on to the next step.",
                 "hipMemcpy(host, a, n, hipMemcpyDeviceToHost);\n"
                 "hipMemcpy(b, host, n, hipMemcpyHostToDevice);\n"
                 "next<<<g, t>>>(b);",
                 "next<<<g, t>>>(a);"},
                {"Pass the buffer on to the next kernel.",
                 "clEnqueueReadBuffer(q, a, ..., host, ...);\n"
                 "clEnqueueWriteBuffer(q, b, ..., host, ...);\n"
                 "clSetKernelArg(next, 0, sizeof b, &b);",
                 "clSetKernelArg(next, 0, sizeof a, &a);"},
                {"Pass the buffer on to the next encoder.",
                 "let b = device.makeBuffer(bytes: a.contents(), length: n)!\n"
                 "encoder.setBuffer(b, offset: 0, index: 0)",
                 "encoder.setBuffer(a, offset: 0, index: 0)"}}},
    .find = find,
    .edit = edit};

}  // namespace gpuopt::findings

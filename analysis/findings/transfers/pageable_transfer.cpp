#include "analysis/findings/rules.hpp"

namespace gpuopt::findings {
namespace {

using namespace replay;
using namespace timeline;

constexpr std::uint64_t kLeastCopies = 4;

void edit(const Window& window, Edits& edits) {
  namespace flags = protocol::call_flags;
  for (const Op& op : window.copies) {
    const DeviceTraits& device = window.devices[op.device];
    if (!op.crosses_link() || !op.has(flags::kPageable) || op.amount < kLargeCopyBytes ||
        !device.is_discrete)
      continue;
    edits.note(op, op.amount, op.own, op.has(flags::kStaged | flags::kShadowed));
    if (op.has(flags::kShadowed)) ++edits.fault().settled;
    if (device.link_per_ns == 0 || op.has(flags::kShadowed)) continue;
    Edit& change = edits.change(op);
    speed_up(op, device, change);
    if (op.has(flags::kBlocking)) continue;
    change.host_goes_on = true;
    change.own = {std::min(op.own, kSubmitCost), std::min(op.own, kSubmitCost)};
  }
}

void find(const ProcessModel& process, std::vector<Finding>& found) {
  const Fault* fault = fault_of(kPageableTransfer, process, kLeastCopies);
  if (fault == nullptr) return;
  Finding finding = finding_of(
      kPageableTransfer, process, *fault,
      fmt::format("{} moved {} from or to pageable memory, and held the host for {}.",
                  counted(fault->count, "copy", "copies"), bytes(fault->bytes), time_of(*fault)));
  if (const std::string pinned = describe_pinned_rate(process); !pinned.empty())
    finding.details.push_back("The saving takes pinned copies to reach " + pinned + ".");
  if (fault->handled != 0)
    finding.handled = fmt::format("{} of them went through gpuopt's pinned ring.",
                                  percent(fault->handled, fault->count));
  if (fault->handled != 0 || costs_enough(finding, process, *fault))
    found.push_back(std::move(finding));
}

}  // namespace

const Rule kPageableTransfer{
    .name = "pageable-transfer",
    .title = "Large copies use pageable host memory",
    .reason =
        "The copy engine can reach only pinned pages. The driver therefore copies pageable data "
        "through a buffer of its own, at the speed of one core, while the calling thread waits.",
    .advice = {{{"Keep the host's side in pinned memory that is allocated once.",
                 "host = malloc(n);\n"
                 "cudaMemcpy(dev, host, n, ...);",
                 "cudaMallocHost(&host, n);\n"
                 "cudaMemcpy(dev, host, n, ...);"},
                {"Keep the host's side in pinned memory that is allocated once.",
                 "host = malloc(n);\n"
                 "hipMemcpy(dev, host, n, ...);",
                 "hipHostMalloc(&host, n);\n"
                 "hipMemcpy(dev, host, n, ...);"},
                {"Keep the host's side in a mapped buffer that is created once.",
                 "host = malloc(n);\n"
                 "clEnqueueWriteBuffer(q, dev, ..., host, ...);",
                 "pinned = clCreateBuffer(c, CL_MEM_ALLOC_HOST_PTR, n, ...);\n"
                 "host = clEnqueueMapBuffer(q, pinned, ...);\n"
                 "clEnqueueWriteBuffer(q, dev, ..., host, ...);"},
                {"Write into a shared buffer's contents, and spare the copy.",
                 "fill(&array)\n"
                 "let b = device.makeBuffer(bytes: array, length: n)!",
                 "let b = device.makeBuffer(length: n, options: .storageModeShared)!\n"
                 "fill(b.contents())"}}},
    .find = find,
    .edit = edit};

}  // namespace gpuopt::findings

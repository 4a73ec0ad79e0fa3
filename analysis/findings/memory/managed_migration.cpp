#include "analysis/findings/rules.hpp"

namespace gpuopt::findings {
namespace {

using namespace replay;
using namespace timeline;

constexpr std::uint64_t kLeastBytes = 1 << 20;

// Migrations are not recorded, so nothing is replayed.
void edit(const Window& window, Edits& edits) {
  if (!window.has_host_visible_blocks) return;
  for (const Op& op : window.work) {
    if (op.kind != Kind::kLaunch || !window.devices[op.device].is_discrete) continue;
    for (const BlockUse& block : window.blocks_of(op)) {
      if (block.must_migrate && block.bytes >= kLeastBytes) edits.note(block.site, block.bytes, 0);
    }
  }
}

void find(const ProcessModel& process, std::vector<Finding>& found) {
  const Fault* fault = fault_of(kManagedMigration, process, 1);
  if (fault == nullptr || process.lost_records() != 0) return;
  found.push_back(
      finding_of(kManagedMigration, process, *fault,
                 fmt::format("A kernel was given {} of {} in all with no prefetch or advice before "
                             "it. That costs time if the host had written them.",
                             counted(fault->count, "managed block"), bytes(fault->bytes))));
}

}  // namespace

const Rule kManagedMigration{
    .name = "managed-migration",
    .title = "Unified memory reaches a kernel without a prefetch",
    .reason =
        "Pages that the host has written move to the device one fault at a time, and each fault "
        "stalls the warps that need the page. A prefetch moves them in bulk, at the link's rate.",
    .advice =
        {{{"Prefetch the block before the first kernel that uses it.",
           "cudaMallocManaged(&p, n); fill(p);\n"
           "step<<<g, b, 0, s>>>(p);",
           "cudaMallocManaged(&p, n); fill(p);\n"
           "cudaMemPrefetchAsync(p, n, ..., s);\n"
           "step<<<g, b, 0, s>>>(p);"},
          {"Prefetch the block before the first kernel that uses it.",
           "hipMallocManaged(&p, n); fill(p);\n"
           "step<<<g, b, 0, s>>>(p);",
           "hipMallocManaged(&p, n); fill(p);\n"
           "hipMemPrefetchAsync(p, n, ..., s);\n"
           "step<<<g, b, 0, s>>>(p);"},
          {"Migrate the shared virtual memory before the first kernel that uses it.",
           "fill(p);\n"
           "clEnqueueNDRangeKernel(q, step, ...);",
           "fill(p);\n"
           "clEnqueueSVMMigrateMem(q, 1, &p, &n, 0, ...);\n"
           "clEnqueueNDRangeKernel(q, step, ...);"},
          {"On a discrete GPU, blit into a private buffer first. Apple silicon needs no migration.",
           "encoder.setBuffer(shared, offset: 0, index: 0)",
           "blit.copy(from: shared, ..., to: onDevice, ...)\n"
           "encoder.setBuffer(onDevice, offset: 0, index: 0)"}}},
    .find = find,
    .edit = edit};

}  // namespace gpuopt::findings

#include "analysis/replay/accounts.hpp"

namespace gpuopt::replay {
namespace {

using protocol::TimeSource;
namespace call_flags = protocol::call_flags;

void add_host_time(const Op& op, timeline::HostTime& host) {
  const Nanos blocked = op.kind == Kind::kWait ? op.end - op.start : op.blocked();
  host.waiting_ns += whole(blocked);
  (op.kind == Kind::kLaunch ? host.launching_ns
   : op.uses_device()       ? host.copying_ns
                            : host.allocating_ns) += whole(op.end - op.start - blocked);
}

}  // namespace

inline timeline::KernelTime& Accounts::kernel_row(std::uint32_t kernel, bool graph) {
  std::uint32_t& row = kernel_rows_[graph ? 1 : 0].at(kernel);
  if (row == 0) {
    time_.kernels.push_back({kernel, graph});
    row = static_cast<std::uint32_t>(time_.kernels.size());
  }
  return time_.kernels[row - 1];
}

void Accounts::add(const protocol::DeviceTimeRecord& sample, std::uint32_t kernel) {
  time_.source = std::max(time_.source, sample.source);
  const bool is_exact = sample.source == TimeSource::kCupti;
  if (sample.effect == protocol::Effect::kLaunch) {
    const bool is_graph = (sample.flags & call_flags::kGraph) != 0 && sample.kernel == 0;
    timeline::KernelTime& row = kernel_row(kernel, is_graph);
    ++row.samples;
    if (!is_exact) return;
    row.exact_ns += sample.duration_ns;
    // Its nodes have been counted.
    if (!is_graph) device_row(time_, sample.device).exact_kernel_ns += sample.duration_ns;
    return;
  }
  if (is_exact) device_row(time_, sample.device).exact_transfer_ns += sample.duration_ns;
  const timeline::TransferTime sort{.device = sample.device,
                                    .direction = sample.effect == protocol::Effect::kCopy
                                                     ? sample.direction
                                                     : protocol::Direction::kUnknown,
                                    .pageable = (sample.flags & call_flags::kPageable) != 0,
                                    .peer = (sample.flags & call_flags::kPeer) != 0};
  auto row = std::ranges::find_if(time_.transfers, [&](const timeline::TransferTime& known) {
    return known.device == sort.device && known.direction == sort.direction &&
           known.pageable == sort.pageable && known.peer == sort.peer;
  });
  if (row == time_.transfers.end()) row = time_.transfers.insert(row, sort);
  ++row->samples;
  row->bytes += sample.amount;
  row->device_ns += sample.duration_ns;
}

void Accounts::add(const Window& window) {
  for (const Op& op : window.ops) {
    add_host_time(op, time_.host);
    if (!op.uses_device()) continue;
    if (op.kind == Kind::kLaunch) {
      ++time_.launches;
      if (!op.is_timed) ++time_.untimed_launches;
    }
    timeline::DeviceTime& device = device_row(time_, op.device);
    if (op.kind == Kind::kLaunch) {
      device.kernel_ns += whole(op.work);
      kernel_row(op.kernel, !op.is_kernel()).device_ns += whole(op.sampled);
    } else {
      device.transfer_ns += whole(op.work);
    }
  }
}

}  // namespace gpuopt::replay

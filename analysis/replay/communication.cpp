#include "analysis/replay/communication.hpp"

#include <map>

#include "analysis/replay/accounts.hpp"

namespace gpuopt::replay {
namespace {

struct Stretch {
  Nanos start;
  Nanos end;
};

// Apart, and in order of time.
std::vector<Stretch> times_of_compute(const Window& window, std::uint8_t device) {
  std::vector<Stretch> kernels;
  for (const Op& op : window.work) {
    if (op.kind == Kind::kLaunch && !op.is_collective && op.device == device)
      kernels.push_back({op.device_start, op.device_end});
  }
  std::ranges::sort(kernels, {}, &Stretch::start);
  std::vector<Stretch> joined;
  for (const Stretch& kernel : kernels) {
    if (joined.empty() || kernel.start > joined.back().end) joined.push_back(kernel);
    joined.back().end = std::max(joined.back().end, kernel.end);
  }
  return joined;
}

Nanos hidden_part(const Op& op, const std::vector<Stretch>& compute) {
  Nanos hidden = 0;
  for (auto at = std::ranges::upper_bound(compute, op.device_start, {}, &Stretch::end);
       at != compute.end() && at->start < op.device_end; ++at) {
    hidden += std::min(at->end, op.device_end) - std::max(at->start, op.device_start);
  }
  return hidden;
}

}  // namespace

void add_communication(const Window& window, timeline::TimeModel& time) {
  std::map<std::uint8_t, std::vector<Stretch>> compute;
  for (const Op& op : window.communication) {
    const auto [kernels, is_new] = compute.try_emplace(op.device);
    if (is_new) kernels->second = times_of_compute(window, op.device);
    timeline::DeviceTime& device = device_row(time, op.device);
    (op.is_collective ? device.collective_ns : device.peer_ns) += whole(op.work);
    device.hidden_ns += whole(hidden_part(op, kernels->second));
  }
}

}  // namespace gpuopt::replay

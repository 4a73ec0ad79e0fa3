#include "analysis/report/time_use.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "analysis/findings/rules.hpp"
#include "analysis/report/patterns.hpp"
#include "analysis/report/wording.hpp"

namespace gpuopt::report {
namespace {

using protocol::Direction;
using timeline::minus_or_zero;
using timeline::ProcessModel;
using timeline::to_seconds;

// A stored model may claim any length, and the charts grow with it.
constexpr std::size_t kMostPoints = 256;
constexpr std::size_t kMostRows = 16;

template <typename Item>
std::span<const Item> first_of(const std::vector<Item>& items, std::size_t limit) {
  return std::span(items).first(std::min(items.size(), limit));
}

std::vector<double> shares(const std::vector<std::uint64_t>& series,
                           const timeline::TimeModel& time) {
  std::vector<double> result(std::min(time.span_ns() / time.bucket_ns, kMostPoints - 1) + 1);
  for (std::size_t i = 0; i < std::min(series.size(), result.size()); ++i) {
    const std::uint64_t length = std::min(time.bucket_ns, time.span_ns() - i * time.bucket_ns);
    if (length != 0)
      result[i] = std::min(1.0, static_cast<double>(series[i]) / static_cast<double>(length));
  }
  return result;
}

void add_devices(const ProcessModel& process, TimeUse& use) {
  const timeline::TimeModel& time = process.time;
  const std::vector<timeline::DeviceState>& states = process.totals.devices;
  for (const timeline::DeviceTime& device : first_of(time.devices, kMostRows)) {
    use.devices.push_back({device.device < states.size() ? states[device.device].name : "",
                           to_seconds(use.is_exact ? device.exact_kernel_ns : device.kernel_ns),
                           to_seconds(use.is_exact ? device.exact_transfer_ns : device.transfer_ns),
                           to_seconds(device.busy_ns),
                           to_seconds(minus_or_zero(time.span_ns(), device.busy_ns)),
                           shares(device.busy, time)});
  }
}

void add_streams(const ProcessModel& process, std::uint64_t job_start_ns, TimeUse& use) {
  const timeline::TimeModel& time = process.time;
  for (const timeline::StreamTime& stream : first_of(time.streams, kMostRows)) {
    std::string name =
        stream.is_default ? "default stream" : fmt::format("stream {}", use.streams.size() + 1);
    if (time.devices.size() > 1) name += fmt::format(", device {}", stream.device);
    use.streams.push_back({name, shares(stream.kernels, time), shares(stream.transfers, time)});
  }
  for (const timeline::Slice& slice : first_of(time.slices, kMostPoints)) {
    if (slice.stream >= use.streams.size()) continue;
    const bool is_kernel = slice.effect == protocol::Effect::kLaunch;
    std::string name = short_name(findings::kernel_name(process, slice.kernel));
    if (!is_kernel) {
      name = slice.effect == protocol::Effect::kSet ? "set" : name_of(slice.direction);
      std::ranges::replace(name, '_', ' ');
      name += ", " + bytes(slice.bytes);
    }
    use.slices.push_back({slice.stream, is_kernel, name.empty() ? "a graph or kernel" : name,
                          to_seconds(minus_or_zero(slice.start_ns, job_start_ns)),
                          to_seconds(minus_or_zero(slice.end_ns, job_start_ns))});
  }
}

Bandwidth bandwidth_of(const ProcessModel& process, const timeline::TransferTime& sums) {
  const bool is_set = sums.direction == Direction::kUnknown;
  const bool is_within = sums.direction == Direction::kDeviceToDevice && !sums.peer;
  Bandwidth result{
      is_set      ? "set"
      : sums.peer ? "peer"
                  : name_of(sums.direction),
      sums.pageable, sums.samples,
      (is_within ? 2 : 1) * static_cast<double>(sums.bytes) / to_seconds(sums.device_ns)};
  const timeline::DeviceFacts* device = kernel::facts_of(process, sums.device);
  if (device == nullptr || sums.direction == Direction::kHostToHost) return result;
  const bool is_link = !is_set && !is_within && !sums.peer;
  const std::uint64_t peak = is_link     ? device->link_bytes_per_s
                             : sums.peer ? device->peer_bytes_per_s
                                         : device->memory_bytes_per_s;
  if (peak == 0) return result;
  result.peak_bytes_per_s = static_cast<double>(peak);
  result.peak_is_assumed = is_link && device->link_is_assumed;
  result.peak_is_measured =
      is_link ? device->link_is_measured : sums.peer || device->memory_is_measured;
  return result;
}

StepPace pace_of(const ProcessModel& process, const timeline::Step& step) {
  StepPace pace{findings::kernel_name(process, step.kernel), 0, step.launches,
                to_seconds(step.median_ns)};
  for (const timeline::LaunchStats& stats : process.patterns.launches) {
    if (stats.kernel == step.kernel && stats.graph == step.graph) pace.count = stats.calls.count;
  }
  return pace;
}

}  // namespace

double TimeUse::elsewhere_s() const {
  return std::max(0.0, span_s - to_seconds(host.allocating_ns + host.launching_ns +
                                           host.copying_ns + host.waiting_ns));
}

std::optional<TimeUse> time_use_of(const timeline::JobView& job) {
  const auto busiest = std::ranges::max_element(job.processes, {}, [](const ProcessModel* process) {
    return std::pair(process->time.launches, process->time.span_ns());
  });
  if (busiest == job.processes.end() || (*busiest)->time.bucket_ns == 0) return std::nullopt;
  const ProcessModel& process = **busiest;
  const timeline::TimeModel& time = process.time;
  TimeUse use;
  use.pid = process.identity.pid;
  use.start_s = to_seconds(minus_or_zero(time.first_ns, job.state.start_ns));
  use.span_s = to_seconds(time.span_ns());
  use.bucket_s = to_seconds(time.bucket_ns);
  use.host = time.host;
  use.is_exact = process.has_exact_times();
  if (time.knows_device_time()) {
    use.source = time.source == protocol::TimeSource::kCupti ? "cupti" : "events";
    add_devices(process, use);
    add_streams(process, job.state.start_ns, use);
  }
  for (const timeline::TransferTime& sums : time.transfers) {
    if (sums.device_ns != 0) use.bandwidth.push_back(bandwidth_of(process, sums));
  }
  if (time.step) use.step = pace_of(process, *time.step);
  for (const timeline::Region& region : time.regions) {
    RegionTime& row =
        use.regions.emplace_back(RegionTime{region.name, region.count, region.launches});
    if (region.host_ns != 0) row.host_s = to_seconds(region.host_ns);
    if (!use.source.empty() && (region.launches == 0 || region.device_ns != 0))
      row.device_s = to_seconds(region.device_ns);
  }
  std::ranges::stable_sort(use.regions, std::greater(), &RegionTime::host_s);
  for (const timeline::MemoryBand& band : first_of(time.memory, kMostRows)) {
    const timeline::Site site = findings::site_of(process, band.site);
    const auto points = first_of(band.bytes, kMostPoints);
    if (std::ranges::all_of(points, [](std::uint64_t held) { return held == 0; })) continue;
    std::string name = site.empty() ? "other sites" : describe(site.front());
    if (site.size() > 1) name += " in " + describe(site[1]);
    use.memory.push_back({name, {points.begin(), points.end()}});
  }
  const auto device = std::ranges::max_element(time.devices, {}, &timeline::DeviceTime::busy_ns);
  use.hierarchy =
      kernel::memory_hierarchy(process, device != time.devices.end() ? device->device : 0);
  return use;
}

}  // namespace gpuopt::report

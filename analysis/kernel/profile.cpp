#include "analysis/kernel/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <unordered_map>

#include "analysis/timeline/units.hpp"
#include "interpose/protocol/segment.hpp"

namespace gpuopt::kernel {
namespace {

using namespace timeline;

std::uint32_t volume(const std::array<std::uint32_t, 3>& sides) {
  std::uint64_t product = 1;
  for (const std::uint32_t side : sides)
    product = std::min<std::uint64_t>(product * side, UINT32_MAX);
  return static_cast<std::uint32_t>(product);
}

std::string_view why_not_analysed(const ProcessModel& process, const KernelNeeds* needs) {
  if (needs == nullptr) return "not analysed: nothing was recorded of its code";
  const std::vector<DeviceState>& devices = process.totals.devices;
  if (needs->device < devices.size() && devices[needs->device].api != "cuda") {
    return "not analysed: only CUDA kernels have PTX to read";
  }
  switch (needs->state) {
    case CodeState::kPending:
      return process.running() ? "not analysed: its turn has not come yet"
                               : "not analysed: the program ended first";
    case CodeState::kNoPtx:
      return "not analysed: its binary holds no PTX for this device";
    case CodeState::kUnreadable:
      return "not analysed: its PTX could not be read";
    case CodeState::kTooLarge:
      return "not analysed: its code is too large";
    case CodeState::kAmbiguous:
      return "not analysed: different kernels have this name";
    default:
      return "not analysed: its code was not seen to be loaded";
  }
}

Profile build(const ProcessModel& process, const KernelNeeds* needs, const LaunchStats* launches) {
  Profile profile;
  profile.needs = needs;
  profile.launches = launches;
  if (launches != nullptr) profile.shape = usual_shape(*launches);
  if (needs != nullptr && needs->state == CodeState::kAnalysed && needs->code)
    profile.code = &*needs->code;
  profile.analysis = profile.is_analysed() ? "analysed" : why_not_analysed(process, needs);
  if (needs == nullptr) return profile;
  profile.device = facts_of(process, needs->device);
  if (!needs->has_attributes) return profile;
  profile.local_bytes = needs->local_bytes;
  profile.shared_bytes = std::uint64_t{needs->static_shared_bytes} + profile.shape.shared_bytes;
  if (needs->registers == 0) return profile;
  profile.registers = needs->registers;
  if (profile.device != nullptr)
    profile.occupancy = occupancy(*profile.device, profile.block_needs());
  // It ran, so the figures cannot be those of this launch.
  if (profile.occupancy && profile.occupancy->blocks == 0) profile.occupancy.reset();
  return profile;
}

std::string describe_multiprocessors(const DeviceFacts& facts) {
  std::string text = number(facts.multiprocessors);
  if (facts.warp_threads != 0 && facts.threads_per_multiprocessor != 0) {
    text += fmt::format(", each holding up to {} warps of {} threads",
                        facts.threads_per_multiprocessor / facts.warp_threads, facts.warp_threads);
  } else if (facts.threads_per_block != 0) {
    text += fmt::format(", for blocks of up to {} threads", number(facts.threads_per_block));
  }
  return text;
}

}  // namespace

std::uint32_t Profile::threads() const {
  return volume(shape.block);
}

std::uint32_t Profile::blocks() const {
  return volume(shape.grid);
}

BlockNeeds Profile::block_needs() const {
  return {threads(), registers.value_or(0), shared_bytes.value_or(0)};
}

Shape usual_shape(const LaunchStats& launches) {
  const auto& entries = launches.shapes.entries;
  const auto most =
      std::ranges::max_element(entries, {}, [](const auto& entry) { return entry.count; });
  return most != entries.end() ? most->value : Shape{};
}

const DeviceFacts* facts_of(const ProcessModel& process, std::uint32_t device) {
  // A damaged recording may list many more, and each kernel is looked up.
  const std::vector<DeviceFacts>& all = process.kernel_facts.devices;
  const auto devices =
      std::span(all).first(std::min<std::size_t>(all.size(), protocol::kMaxDevices));
  const auto found = std::ranges::find(devices, device, &DeviceFacts::device);
  return found != devices.end() ? &*found : nullptr;
}

Profile profile_of(const ProcessModel& process, std::uint32_t kernel) {
  const std::vector<KernelNeeds>& kernels = process.kernel_facts.kernels;
  const std::vector<LaunchStats>& all = process.patterns.launches;
  const auto needs = std::ranges::find(kernels, kernel, &KernelNeeds::kernel);
  const auto launches = std::ranges::find(all, kernel, &LaunchStats::kernel);
  return build(process, needs != kernels.end() ? &*needs : nullptr,
               launches != all.end() ? &*launches : nullptr);
}

std::vector<Profile> profiles(const ProcessModel& process) {
  std::unordered_map<std::uint32_t, const LaunchStats*> launches;
  for (const LaunchStats& stats : process.patterns.launches) launches.emplace(stats.kernel, &stats);
  std::vector<Profile> all;
  for (const KernelNeeds& needs : process.kernel_facts.kernels) {
    const auto found = launches.extract(needs.kernel);
    if (found && needs.kernel != kUnknown && needs.kernel <= process.patterns.kernels.size()) {
      all.push_back(build(process, &needs, found.mapped()));
    }
  }
  return all;
}

std::vector<HierarchyRow> memory_hierarchy(const ProcessModel& process, std::uint32_t device) {
  const DeviceFacts* known = facts_of(process, device);
  if (known == nullptr) return {};
  const DeviceFacts& facts = *known;
  std::vector<HierarchyRow> rows;
  if (facts.multiprocessors != 0)
    rows.push_back({"Multiprocessors", describe_multiprocessors(facts)});
  if (facts.flops != 0) {
    rows.push_back({"Arithmetic", timeline::flops(static_cast<double>(facts.flops)) +
                                      " in single precision, as calibrated"});
  }
  if (facts.registers_per_multiprocessor != 0) {
    rows.push_back(
        {"Registers",
         fmt::format("{} of 4 bytes on each multiprocessor; private to a thread, and the fastest",
                     number(facts.registers_per_multiprocessor))});
  }
  if (facts.shared_bytes_per_block != 0) {
    std::string text = fmt::format("up to {} for a block, whose threads share it",
                                   bytes(facts.shared_bytes_per_block));
    if (facts.shared_bytes_per_multiprocessor != 0) {
      text = fmt::format("{} on each multiprocessor; {}",
                         bytes(facts.shared_bytes_per_multiprocessor), text);
    }
    rows.push_back({"Shared memory", text});
  }
  if (facts.constant_bytes != 0) {
    rows.push_back({"Constant memory", bytes(facts.constant_bytes) + ", read-only in kernels"});
  }
  if (facts.cache_bytes != 0) {
    rows.push_back({"Cache", bytes(facts.cache_bytes) + " in front of global memory"});
  }
  const std::vector<DeviceState>& devices = process.totals.devices;
  if (device < devices.size() && devices[device].total_bytes != 0) {
    std::string text = bytes(devices[device].total_bytes);
    if (facts.memory_bytes_per_s != 0) {
      text +=
          fmt::format(", at up to {} {}", rate(static_cast<double>(facts.memory_bytes_per_s)),
                      facts.memory_is_measured ? "as calibrated" : "by its clock and bus width");
    }
    if (devices[device].shares_host_memory) text += "; the device shares the host's memory";
    rows.push_back({"Global memory", text});
  }
  if (facts.link_bytes_per_s != 0) {
    rows.push_back(
        {"Link to the host",
         fmt::format("{} each way, {}", rate(static_cast<double>(facts.link_bytes_per_s)),
                     facts.link_is_assumed    ? "assumed from the device's generation"
                     : facts.link_is_measured ? "as calibrated"
                                              : "by its PCIe speed and width")});
  }
  return rows;
}

}  // namespace gpuopt::kernel

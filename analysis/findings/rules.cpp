#include "analysis/findings/rules.hpp"

namespace gpuopt::findings {
namespace {

using timeline::to_seconds;

constexpr const Rule* kRules[] = {&kAllocationChurn,   &kLeak,
                                  &kUnusedAllocation,  &kIdleAllocation,
                                  &kManagedMigration,  &kPageableTransfer,
                                  &kBlockingTransfer,  &kSmallTransfers,
                                  &kDuplicateTransfer, &kRoundTripTransfer,
                                  &kLowBandwidth,      &kNeedlessSync,
                                  &kIdleGap,           &kLaunchBound,
                                  &kFusionCandidate,   &kSerialStreams};

constexpr std::size_t kMostSites = 4;
// Each end of a replay's range is moved out by this share, for the error of sampled durations.
constexpr double kMargin = 0.1;
constexpr double kLeastShare = 0.03;
constexpr double kLeastSeconds = 0.0005;
// What pinned copies are expected to reach of a link's nominal rate.
constexpr replay::Either kLinkShare{0.8, 0.9};
constexpr replay::Either kMeasuredLinkShare{0.9, 1};

bool is_enough(double seconds, const timeline::ProcessModel& process) {
  return seconds >= std::max(kLeastSeconds, kLeastShare * to_seconds(process.time.span_ns()));
}

// The first whose link is known, or null.
const timeline::DeviceFacts* linked_device(const timeline::ProcessModel& process) {
  for (const timeline::DeviceFacts& device : process.kernel_facts.devices) {
    if (device.link_bytes_per_s != 0) return &device;
  }
  return nullptr;
}

}  // namespace

std::span<const Rule* const> timeline_rules() {
  return kRules;
}

const timeline::Fault* fault_of(const Rule& rule, const timeline::ProcessModel& process,
                                std::uint64_t least_count) {
  const auto found = std::ranges::find(process.time.faults, rule.name, &timeline::Fault::rule);
  return found != process.time.faults.end() && found->count >= least_count ? &*found : nullptr;
}

timeline::Site site_of(const timeline::ProcessModel& process, std::uint32_t number) {
  return timeline::numbered(process.patterns.sites, number);
}

std::string kernel_name(const timeline::ProcessModel& process, std::uint32_t number) {
  return timeline::numbered(process.patterns.kernels, number).name;
}

Finding finding_of(const Rule& rule, const timeline::ProcessModel& process,
                   const timeline::Fault& fault, std::string evidence) {
  Finding finding{.rule = &rule, .evidence = std::move(evidence)};
  for (const auto& entry : fault.sites.most_frequent_first()) {
    timeline::Site site = site_of(process, entry.value);
    if (!site.empty() && finding.sites.size() < kMostSites)
      finding.sites.push_back(std::move(site));
  }
  const std::vector<timeline::Region>& regions = process.time.regions;
  for (const auto& entry : fault.regions.most_frequent_first()) {
    if (entry.value >= 1 && entry.value <= regions.size())
      finding.regions.push_back(regions[entry.value - 1].name);
  }
  if (fault.replayed != 0) {
    const double scale =
        static_cast<double>(remaining(fault)) / static_cast<double>(fault.replayed);
    const auto [low, high] = std::minmax(fault.low_saving_ns, fault.high_saving_ns);
    const double span = to_seconds(process.time.span_ns());
    finding.span_s = span;
    finding.saving_s = {std::min(span, to_seconds(low) * scale * (1 - kMargin)),
                        std::min(span, to_seconds(high) * scale * (1 + kMargin))};
  }
  if (fault.peak_saving_bytes != 0) finding.saving_bytes = fault.peak_saving_bytes;
  return finding;
}

bool saves_enough(const Finding& finding, const timeline::ProcessModel& process) {
  return finding.saving_s &&
         is_enough((finding.saving_s->low + finding.saving_s->high) / 2, process);
}

bool costs_enough(const Finding& finding, const timeline::ProcessModel& process,
                  const timeline::Fault& fault) {
  return finding.saving_s ? saves_enough(finding, process)
                          : is_enough(to_seconds(fault.time_ns), process);
}

std::string time_of(const timeline::Fault& fault) {
  return timeline::duration(to_seconds(fault.time_ns));
}

std::string describe_link(const timeline::ProcessModel& process) {
  const timeline::DeviceFacts* device = linked_device(process);
  if (device == nullptr) return "";
  return timeline::rate(static_cast<double>(device->link_bytes_per_s)) +
         (device->link_is_assumed    ? " (assumed from the device's generation)"
          : device->link_is_measured ? " (as calibrated)"
                                     : "");
}

std::string describe_pinned_rate(const timeline::ProcessModel& process) {
  const timeline::DeviceFacts* device = linked_device(process);
  if (device == nullptr) return "";
  const replay::Either share = device->link_is_measured ? kMeasuredLinkShare : kLinkShare;
  return fmt::format("{:.0f}% to {:.0f}% of the link's {}", 100 * share.cautious,
                     100 * share.hopeful, describe_link(process));
}

void speed_up(const replay::Op& copy, const replay::DeviceTraits& device, replay::Edit& edit) {
  const auto at = [&](double part) {
    return std::min(copy.work, static_cast<double>(copy.amount) / (device.link_per_ns * part));
  };
  const replay::Either share = device.link_is_measured ? kMeasuredLinkShare : kLinkShare;
  const replay::Either work{at(share.cautious), at(share.hopeful)};
  edit.work = work;
  if (copy.awaits == replay::Awaits::kNothing) return;
  const replay::Nanos rest = std::min(copy.own - copy.work, kSubmitCost);
  edit.own = {rest + work.cautious, rest + work.hopeful};
}

}  // namespace gpuopt::findings

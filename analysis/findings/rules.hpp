#pragma once

// The rules that read the timeline, and what they share. A new one is a file, and a line here and
// in rules.cpp.

#include <fmt/format.h>

#include "analysis/findings/finding.hpp"
#include "analysis/replay/edits.hpp"
#include "analysis/timeline/clock.hpp"
#include "analysis/timeline/units.hpp"

namespace gpuopt::findings {

extern const Rule kAllocationChurn, kLeak, kUnusedAllocation, kIdleAllocation, kManagedMigration;
extern const Rule kPageableTransfer, kBlockingTransfer, kSmallTransfers, kDuplicateTransfer,
    kRoundTripTransfer, kLowBandwidth;
extern const Rule kNeedlessSync, kIdleGap, kLaunchBound, kFusionCandidate, kSerialStreams;

std::span<const Rule* const> timeline_rules();

// The host's time for queueing a copy without waiting for it.
inline constexpr replay::Nanos kSubmitCost = 5 * replay::kMicrosecond;
// From this size on, a copy's bytes matter more than its latency.
inline constexpr std::uint64_t kLargeCopyBytes = 128 << 10;

// What the rule saw in the process, if it saw it at least so often.
const timeline::Fault* fault_of(const Rule& rule, const timeline::ProcessModel& process,
                                std::uint64_t least_count);
// The occurrences that still cost time, and so those that a saving is scaled by. A pooled
// allocation is handled, and yet costs its call.
inline std::uint64_t remaining(const timeline::Fault& fault) {
  return timeline::minus_or_zero(fault.count, fault.settled);
}
// With the fault's sites, regions and saving.
Finding finding_of(const Rule& rule, const timeline::ProcessModel& process,
                   const timeline::Fault& fault, std::string evidence);
// Whether the saving is large enough to be worth a reader's time.
bool saves_enough(const Finding& finding, const timeline::ProcessModel& process);
// The same where the calls alone show the fault: with no replay, the host's time in them decides.
bool costs_enough(const Finding& finding, const timeline::ProcessModel& process,
                  const timeline::Fault& fault);

timeline::Site site_of(const timeline::ProcessModel& process, std::uint32_t number);
std::string kernel_name(const timeline::ProcessModel& process, std::uint32_t number);
std::string time_of(const timeline::Fault& fault);
// "63.0 GB/s", and whether that is assumed or measured; empty when unknown.
std::string describe_link(const timeline::ProcessModel& process);

// What speed_up assumes, as a share of that link; empty when unknown.
std::string describe_pinned_rate(const timeline::ProcessModel& process);
// Gives a copy the duration that the device's link would, if that is shorter.
void speed_up(const replay::Op& copy, const replay::DeviceTraits& device, replay::Edit& edit);

}  // namespace gpuopt::findings

#include "analysis/findings/alerts/alerts.hpp"

namespace gpuopt::findings {

std::span<const Rule* const> alert_rules() {
  static constexpr const Rule* kRules[] = {&kThermal,     &kMemoryPressure,     &kStraggler,
                                           &kPoorScaling, &kCommunicationBound, &kLowUtilization,
                                           &kPower};
  return kRules;
}

std::string percent_of(double share) {
  return fmt::format("{:.3g}%", std::min(100 * share, 999.0));
}

std::string name_of(const timeline::SensorLog& device) {
  return fmt::format("{} ({} on {})", device.name,
                     device.pci_address.empty() ? device.uuid : device.pci_address, device.host);
}

std::string name_of(const timeline::ProcessModel& process, const timeline::JobState& job) {
  const timeline::Identity& identity = process.identity;
  return fmt::format("{} {} on {}", identity.rank >= 0 ? "rank" : "process",
                     identity.rank >= 0 ? identity.rank : identity.pid, job.host_of(process.node));
}

void Worst::add(Finding finding) {
  ++count_;
  if (!worst_ ||
      std::pair(finding.holds_now, finding.weight) > std::pair(worst_->holds_now, worst_->weight)) {
    worst_ = std::move(finding);
  }
}

std::optional<Finding> Worst::take() {
  if (worst_ && count_ > 1)
    worst_->evidence += fmt::format(" This is the worst of {} devices.", count_);
  return std::move(worst_);
}

}  // namespace gpuopt::findings

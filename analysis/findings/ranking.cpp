#include "analysis/findings/ranking.hpp"

#include <map>
#include <tuple>

#include "analysis/findings/alerts/alerts.hpp"
#include "analysis/findings/rules.hpp"

namespace gpuopt::findings {
namespace {

constexpr double kLeastKernelShare = 0.05;

auto importance(const Finding& finding) {
  const Range saving = finding.saving_s.value_or(Range());
  return std::tuple(finding.is_urgent, saving.low + saving.high, finding.saving_bytes.value_or(0),
                    finding.weight);
}

// Each kernel's share of the time of all; empty when that is not known.
std::map<std::string, double> kernel_shares(const timeline::ProcessModel& process) {
  std::map<std::string, double> shares;
  double total = 0;
  for (const timeline::KernelTime& time : process.time.kernels) {
    if (time.graph || time.samples == 0) continue;
    shares[kernel_name(process, time.kernel)] += static_cast<double>(process.device_ns(time));
    total += static_cast<double>(process.device_ns(time));
  }
  if (total == 0 || !process.time.knows_device_time()) return {};
  for (auto& [name, share] : shares) share /= total;
  return shares;
}

void add_kernel_findings(const timeline::ProcessModel& process, std::vector<Finding>& found) {
  std::vector<Finding> candidates;
  for (const Rule* rule : kernel_rules()) rule->find(process, candidates);
  if (candidates.empty()) return;
  const std::map<std::string, double> shares = kernel_shares(process);
  for (Finding& finding : candidates) {
    if (const auto share = shares.find(finding.subject); share != shares.end()) {
      if (share->second < kLeastKernelShare) continue;
      finding.weight = share->second;
      finding.evidence +=
          fmt::format(" It takes {:.0f}% of the kernels' time.", 100 * share->second);
    }
    finding.kernels = {finding.subject};
    found.push_back(std::move(finding));
  }
}

// For the time that a fix saves, the devices of the processes that have the fault draw something
// between their least power and their mean.
void add_wasted_energy(const timeline::JobView& job, std::vector<Finding>& findings) {
  Range watts;
  for (const timeline::SensorLog& device : job.state.sensors) {
    const std::optional<double> mean = device.mean_watts();
    if (!mean) return;
    watts.low += std::min(*mean, static_cast<double>(device.milliwatts.readings.min) / 1000);
    watts.high += *mean;
  }
  const auto users = static_cast<double>(std::ranges::count_if(
      job.processes, [](auto* process) { return process->time.launches != 0; }));
  for (Finding& finding : findings) {
    if (!finding.saving_s || finding.saving_s->high == 0 || watts.high == 0) continue;
    const double share = std::min(1.0, finding.processes / std::max(users, 1.0));
    finding.wasted_joules = {finding.saving_s->low * watts.low * share,
                             finding.saving_s->high * watts.high * share};
  }
}

}  // namespace

std::vector<Finding> find_and_rank(const timeline::JobView& job) {
  std::map<std::pair<std::string_view, std::string>, Finding> merged;
  for (const timeline::ProcessModel* process : job.processes) {
    std::vector<Finding> found;
    for (const Rule* rule : timeline_rules()) {
      if (!process->identity.injected) rule->find(*process, found);
    }
    add_kernel_findings(*process, found);
    for (const Finding& finding : found) {
      const auto [row, is_new] = merged.try_emplace({finding.rule->name, finding.subject}, finding);
      if (is_new) continue;
      const std::uint32_t processes = row->second.processes + 1;
      if (importance(finding) > importance(row->second)) row->second = finding;
      row->second.processes = processes;
    }
  }
  std::vector<Finding> ranked;
  ranked.reserve(merged.size());
  for (auto& [key, finding] : merged) ranked.push_back(std::move(finding));
  std::ranges::stable_sort(ranked, std::greater(), importance);
  add_wasted_energy(job, ranked);
  for (const Rule* rule : alert_rules()) {
    std::optional<Finding> alert = rule->alert(job);
    if (!alert) continue;
    alert->rule = rule;
    alert->holds_now &= job.state.running;
    ranked.push_back(std::move(*alert));
  }
  return ranked;
}

}  // namespace gpuopt::findings

#include "analysis/report/prometheus_view.hpp"

#include <fmt/format.h>

#include <utility>

#include "analysis/findings/alerts/alerts.hpp"
#include "analysis/report/kill_wording.hpp"
#include "analysis/timeline/names.hpp"

namespace gpuopt::report {
namespace {

using protocol::Counter;

std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format(",{}=\"", name);
  for (const char letter : timeline::valid_utf8(value)) {
    if (letter == '\\' || letter == '"' || letter == '\n') text += '\\';
    text += letter == '\n' ? 'n' : letter;
  }
  return text + '"';
}

// The samples of one metric must stand together.
class Exposition {
 public:
  explicit Exposition(std::string labels) : labels_(std::move(labels)) {}

  void begin(std::string_view name, std::string_view help) {
    name_ = fmt::format("gpuopt_{}", name);
    heading_ = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                           name.ends_with("_total") ? "counter" : "gauge");
  }
  void add(std::optional<double> value, std::string_view labels = {}) {
    if (!value) return;
    text_ += std::exchange(heading_, {});
    text_ += fmt::format("{}{{{}{}}} {}\n", name_, labels_.substr(1), labels, *value);
  }
  void single(std::string_view name, std::string_view help, std::optional<double> value) {
    begin(name, help);
    add(value);
  }
  std::string take() { return std::move(text_); }

 private:
  std::string labels_;
  std::string name_;
  std::string heading_;
  std::string text_;
};

void add_job(const Report& job, Exposition& out) {
  using checkpoint::Verdict;
  const checkpoint::KillImpact& impact = job.kill_impact;
  out.begin("kill_verdict", "1 for the verdict on killing the job now.");
  for (const Verdict verdict : {Verdict::kSafe, Verdict::kUnsafe, Verdict::kUnknown})
    out.add(impact.verdict == verdict ? 1 : 0, label("verdict", name_of(verdict)));
  out.single("work_at_risk_seconds", "The time since the last good save began.",
             impact.work_at_risk_s);
  if (impact.gpu_hours_at_risk) {
    out.single("device_time_at_risk_seconds", "The work at risk, summed over devices.",
               *impact.gpu_hours_at_risk * 3600);
  }
  if (impact.rhythm.next) {
    out.single("next_save_seconds", "The estimated time until a save is complete.",
               impact.rhythm.next->likely_s);
  }
  out.begin("warning", "1 for each warning about the job's checkpoints.");
  for (const Warning& warning : warnings_of(job)) out.add(1, label("name", warning.name));
  out.begin("alert", "1 while an alert of gpuopt's holds.");
  const std::vector<const findings::Finding*> alerts = job.alerts();
  for (const findings::Rule* rule : findings::alert_rules()) {
    const bool holds = std::ranges::find(alerts, rule, &findings::Finding::rule) != alerts.end();
    out.add(holds ? 1 : 0, label("rule", rule->name));
  }
  out.single("quiet_nodes", "The job's nodes of which nothing recent is known.",
             std::ranges::count_if(job.nodes, &timeline::Node::is_quiet));
}

void add_devices(const Report& node, Exposition& out) {
  const auto labels = [&](std::size_t index) {
    const Device& device = node.devices[index];
    return label("device", std::to_string(index)) + label("uuid", device.uuid.value_or("")) +
           label("model", device.name);
  };
  out.begin("memory_held_bytes", "Device memory that the program or gpuopt holds.");
  for (const checkpoint::HeldMemory& held : node.kill_impact.memory) {
    out.add(held.program_bytes, labels(held.device) + label("holder", "program"));
    out.add(held.gpuopt_bytes, labels(held.device) + label("holder", "gpuopt"));
  }
  out.begin("memory_capacity_bytes", "The device's memory.");
  for (std::size_t index = 0; index < node.devices.size(); ++index)
    out.add(node.devices[index].total_bytes, labels(index));
  using timeline::SensorLog;
  const auto sensor = [&](const char* name, const char* help, timeline::Gauge SensorLog::*gauge,
                          double per_unit) {
    out.begin(name, help);
    for (std::size_t index = 0; index < node.devices.size(); ++index) {
      const std::optional<SensorLog>& log = node.devices[index].sensors;
      if (const std::optional<std::uint64_t> value = log ? (*log.*gauge).latest : std::nullopt)
        out.add(static_cast<double>(*value) / per_unit, labels(index));
    }
  };
  sensor("device_utilization_ratio", "The share of time in which a kernel ran.",
         &SensorLog::utilisation, 1e3);
  sensor("device_memory_used_bytes", "Memory in use, by anyone.", &SensorLog::memory_bytes, 1);
  sensor("device_temperature_celsius", "The device's temperature.", &SensorLog::millicelsius, 1e3);
  sensor("device_power_watts", "The power that the device draws.", &SensorLog::milliwatts, 1e3);
}

}  // namespace

std::string render_metrics(const MetricsSource& source, const Report& node,
                           const Report* whole_job) {
  Exposition out(label("gpuopt_job", source.job) + label("gpuopt_node", source.node) +
                 label("user", source.user) + label("slurm_job", node.launch.slurm_job));
  out.single("updated_timestamp_seconds", "When these figures were written.",
             source.unix_ns / 1'000'000'000);
  if (whole_job != nullptr) add_job(*whole_job, out);
  add_devices(node, out);
  out.single("launches_total", "Kernels and graphs launched.", node.counter(Counter::kLaunches));
  out.single("pool_hits_total", "Allocations served from the pool.",
             node.counter(Counter::kPoolHits));
  out.single("pool_misses_total", "Allocations that the pool could have served, but did not hold.",
             node.counter(Counter::kPoolMisses));
  out.single("pool_peak_cached_bytes", "The most that the pool has held.", node.cached_peak.bytes);
  return out.take();
}

}  // namespace gpuopt::report

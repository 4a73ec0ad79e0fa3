#include "analysis/report/status_view.hpp"

#include <fmt/format.h>

#include "analysis/report/json_parts.hpp"
#include "analysis/report/kill_wording.hpp"
#include "analysis/report/parallel_sections.hpp"
#include "analysis/report/wording.hpp"
#include "analysis/timeline/proc_files.hpp"

namespace gpuopt::report {
namespace {

// One by which `gpuopt kill` finds the job; its first process may have ended.
std::optional<std::int32_t> pid_of(const Report& report) {
  const auto& living = report.kill_impact.census.processes;
  const auto here = std::ranges::find_if(living, [&](const timeline::LivingProcess& process) {
    return report.host_of(process.node) == timeline::own_host();
  });
  if (report.running && !living.empty()) return (here != living.end() ? *here : living.front()).pid;
  const Process* first = report.leader();
  return first != nullptr ? std::optional(first->identity.pid) : std::nullopt;
}

std::string command_of(const Report& report) {
  const Process* first = report.leader();
  return first != nullptr ? command_line(first->identity.command) : "";
}

Json to_json(const Status& status) {
  const Report& report = status.report;
  const auto device = [](const Device& one) {
    return Json{{"name", or_null(one.name)},
                {"uuid", or_null(one.uuid)},
                {"host", one.host},
                {"sensors", sensors_json(one.sensors)}};
  };
  return {{"schema", kSchema},
          {"job", or_null(status.folder)},
          {"running", report.running},
          {"pid", or_null(pid_of(report))},
          {"host", report.host},
          {"nodes", nodes_json(report)},
          {"slurm_job", or_null(report.launch.slurm_job)},
          {"command", command_of(report)},
          {"duration_s", report.duration_s},
          {"devices", list(report.devices, device)},
          {"alerts", alerts_json(report)},
          {"kill_impact", kill_impact_json(report)}};
}

// One line, so that --watch gives one value a line.
std::string as_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

TableRow row_of(const Status& status) {
  const Report& report = status.report;
  const checkpoint::KillImpact& impact = report.kill_impact;
  TableRow row{
      {std::to_string(pid_of(report).value_or(0)), std::string(name_of(impact.verdict)),
       impact.gpu_hours_at_risk ? fmt::format("{:.2f}", *impact.gpu_hours_at_risk) : "unknown",
       impact.work_at_risk_s ? duration(*impact.work_at_risk_s) : "unknown",
       bytes(impact.held_bytes()), describe_next_save(report), shortened(command_of(report), 48)}};
  if (!report.launch.slurm_job.empty()) row.notes.push_back("Slurm job " + report.launch.slurm_job);
  if (report.nodes.size() > 1) row.notes.push_back("on " + describe_hosts(report));
  for (const findings::Finding* alert : report.alerts())
    row.notes.push_back(fmt::format("{}: {}", alert->rule->name, alert->evidence));
  return row;
}

}  // namespace

std::string render_status(const Status& status, Colour colour) {
  const Report& report = status.report;
  Section job{"Job",
              {{"command", shortened(command_of(report), 120)},
               {"state", fmt::format("{} {} on {}", report.running ? "running for" : "ended after",
                                     duration(report.duration_s), describe_hosts(report))},
               {"folder", status.folder.empty() ? "none" : status.folder}}};
  if (!report.launch.slurm_job.empty())
    job.facts.emplace_back("Slurm job", report.launch.slurm_job);
  std::string text = lay_out(std::move(job), colour) + '\n' + lay_out(kill_section(report), colour);
  if (Section sensors = sensors_section(report); !sensors.rows.empty())
    text += '\n' + lay_out(std::move(sensors), colour);
  if (Section alerts = alerts_section(report); !alerts.facts.empty())
    text += '\n' + lay_out(std::move(alerts), colour);
  return text;
}

std::string render_status_json(const Status& status) {
  return as_line(to_json(status));
}

std::string render_status_table(std::span<const Status> jobs, Colour colour) {
  if (jobs.empty()) return "No job of yours is running under gpuopt on this machine.\n";
  Section table{.title = "Running jobs, by what a kill would lose",
                .columns = {{"pid", true},
                            {"verdict"},
                            {"GPU-hours", true},
                            {"time", true},
                            {"GPU memory", true},
                            {"next save"},
                            {"command"}}};
  for (const Status& job : jobs) table.rows.push_back(row_of(job));
  return lay_out(std::move(table), colour);
}

std::string render_status_list_json(std::span<const Status> jobs) {
  return as_line(list(jobs, to_json));
}

}  // namespace gpuopt::report

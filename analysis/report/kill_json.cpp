#include "analysis/report/json_parts.hpp"
#include "analysis/report/kill_wording.hpp"
#include "analysis/report/wording.hpp"

namespace gpuopt::report {
namespace {

using checkpoint::KillImpact;

Json last_checkpoint(const KillImpact& impact) {
  if (!impact.saves.last) return {};
  const timeline::SavedFile& last = *impact.saves.last;
  return {{"path", last.path},
          {"step", or_null(last.step)},
          {"epoch", or_null(last.epoch)},
          {"check", last.check},
          {"evidence", last.check != "none" ? or_null(last.evidence) : Json()},
          {"format", or_null(last.format)},
          {"bytes", last.bytes},
          {"files", list(last.files, [](const timeline::FileStamp& file) { return file.path; })},
          {"age_s", impact.checkpoint_age_s},
          {"atomic", last.atomic}};
}

Json save_in_progress(const KillImpact& impact) {
  if (!impact.saves.unfinished) return {};
  const timeline::UnfinishedSave& save = *impact.saves.unfinished;
  return {{"path", save.path},
          {"age_s", impact.unfinished_for_s},
          {"overwrites", save.overwrites},
          {"interrupted", save.interrupted},
          {"staged", save.staged},
          {"lacks", or_null(save.lacks)},
          {"effect_of_kill", checkpoint::effect_of_kill(save)}};
}

Json held_memory(const checkpoint::HeldMemory& held) {
  return {{"device", held.device},
          {"program_bytes", held.program_bytes},
          {"gpuopt_bytes", held.gpuopt_bytes}};
}

Json affected(const timeline::LivingProcess& process, const Report& report) {
  return {{"pid", process.pid},
          {"host", report.host_of(process.node)},
          {"role", role_name(process)},
          {"rank", process.rank >= 0 ? Json(process.rank) : Json()},
          {"command", command_line(process.command)}};
}

}  // namespace

Json kill_impact_json(const Report& report) {
  const KillImpact& impact = report.kill_impact;
  const auto& next = impact.rhythm.next;
  const auto& queued = impact.queued;
  std::vector<timeline::LivingProcess> processes = impact.census.processes;
  processes.insert(processes.end(), impact.census.readers.begin(), impact.census.readers.end());
  Json json;
  json["verdict"] = name_of(impact.verdict);
  json["reason"] = impact.reason;
  json["advice"] = or_null(advice_on(report));
  json["work_at_risk_s"] = or_null(impact.work_at_risk_s);
  json["gpu_hours_at_risk"] = or_null(impact.gpu_hours_at_risk);
  json["launches_at_risk"] = or_null(impact.launches_at_risk);
  json["steps_at_risk"] = or_null(impact.steps_at_risk);
  json["wait_s"] = next ? Json(next->likely_s) : Json();
  json["next_save_s"] = next ? Json{{"low", next->low_s}, {"high", next->high_s}} : Json();
  json["time_left_s"] = or_null(impact.time_left_s);
  json["save_interval_s"] = or_null(impact.rhythm.interval_s);
  json["saving_share"] = or_null(impact.rhythm.saving_share);
  json["last_checkpoint"] = last_checkpoint(impact);
  json["save_in_progress"] = save_in_progress(impact);
  json["memory_held"] = list(impact.memory, held_memory);
  json["queued_at_most"] =
      queued ? Json{{"launches", queued->launches}, {"transfers", queued->transfers}} : Json();
  json["affected"] =
      list(processes, [&](const auto& process) { return affected(process, report); });
  json["warnings"] = list(warnings_of(report), [](const Warning& warning) {
    return Json{{"name", warning.name}, {"message", warning.message}};
  });
  return json;
}

}  // namespace gpuopt::report

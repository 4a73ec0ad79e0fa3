#include "analysis/report/kill_wording.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/report/wording.hpp"

namespace gpuopt::report {
namespace {

using timeline::LivingProcess;
using timeline::Role;

constexpr std::size_t kMaxProcessRows = 12;
constexpr std::size_t kMaxDeviceRows = 8;

std::string describe_unfinished(const checkpoint::KillImpact& impact,
                                const timeline::UnfinishedSave& save) {
  std::string text =
      fmt::format("{}, begun {} earlier", save.path, duration(impact.unfinished_for_s));
  if (!save.lacks.empty()) text += "; " + save.lacks;
  return save.interrupted ? text : text + "; a kill " + checkpoint::effect_of_kill(save);
}

void add_processes(const char* label, const std::vector<LivingProcess>& processes,
                   const Report& report, Section& section) {
  for (std::size_t i = 0; i < std::min(processes.size(), kMaxProcessRows); ++i) {
    const LivingProcess& process = processes[i];
    const bool has_rank = process.role == Role::kWorker && process.rank >= 0;
    section.facts.emplace_back(
        i == 0 ? label : "",
        fmt::format("{}{} ({}{}) {}", process.pid,
                    report.nodes.size() > 1 ? " on " + report.host_of(process.node) : "",
                    role_name(process), has_rank ? fmt::format(" {}", process.rank) : "",
                    shortened(command_line(process.command), 72)));
  }
  if (processes.size() > kMaxProcessRows) {
    section.facts.emplace_back("", fmt::format("and {} more", processes.size() - kMaxProcessRows));
  }
}

void add_memory(const Report& report, Section& section) {
  const auto add = [&](const checkpoint::HeldMemory& held, const std::string& where) {
    section.facts.emplace_back(
        "memory held", fmt::format("{} by the program and {} by gpuopt on {}",
                                   bytes(held.program_bytes), bytes(held.gpuopt_bytes), where));
  };
  const std::vector<checkpoint::HeldMemory>& memory = report.kill_impact.memory;
  checkpoint::HeldMemory sum;
  for (const checkpoint::HeldMemory& held : memory) {
    if (memory.size() <= kMaxDeviceRows) add(held, report.devices[held.device].name);
    sum.program_bytes += held.program_bytes;
    sum.gpuopt_bytes += held.gpuopt_bytes;
  }
  if (memory.size() > kMaxDeviceRows) add(sum, counted(memory.size(), "device"));
}

}  // namespace

std::string_view role_name(const LivingProcess& process) {
  switch (process.role) {
    case Role::kWorker:
      return process.rank >= 0 ? "rank" : "worker";
    case Role::kHelper:
      return "helper";
    case Role::kLauncher:
      return "launcher";
    case Role::kParent:
      return "parent";
    case Role::kReader:
      return "reader";
    case Role::kChild:
      break;
  }
  return "process";
}

std::string describe_verdict(const Report& report) {
  return fmt::format("{}: {}", name_of(report.kill_impact.verdict), report.kill_impact.reason);
}

std::string describe_checkpoint(const Report& report) {
  const checkpoint::KillImpact& impact = report.kill_impact;
  if (!impact.saves.last) return report.lacks_checkpoints ? "unknown" : "none";
  const timeline::SavedFile& file = *impact.saves.last;
  std::vector<std::string> parts;
  if (file.step) parts.push_back(fmt::format("step {}", *file.step));
  if (file.epoch) parts.push_back(fmt::format("epoch {}", *file.epoch));
  parts.push_back(bytes(file.bytes));
  if (file.files.size() > 1) parts.back() += " in " + counted(file.files.size(), "file");
  return fmt::format("{} ({}, {} {} {})", file.path, fmt::join(parts, ", "),
                     file.atomic ? "renamed into place" : "written in place",
                     duration(impact.checkpoint_age_s), report.running ? "ago" : "before the end");
}

std::string describe_work_at_risk(const Report& report) {
  const checkpoint::KillImpact& impact = report.kill_impact;
  if (!impact.work_at_risk_s) return "unknown";
  std::vector<std::string> parts{duration(*impact.work_at_risk_s)};
  if (impact.gpu_hours_at_risk >= 0.01) {
    parts.push_back(fmt::format("{:.2f} GPU-hours", impact.gpu_hours_at_risk.value_or(0)));
  }
  if (impact.steps_at_risk > 0U)
    parts.push_back("an estimated " + counted(impact.steps_at_risk.value_or(0), "step"));
  if (impact.launches_at_risk && report.all_calls.count != 0) {
    parts.push_back(counted(*impact.launches_at_risk, "launch", "launches"));
  }
  std::string text = parts.front();
  for (std::size_t i = 1; i < parts.size(); ++i)
    text += (i + 1 < parts.size() ? ", " : " and ") + parts[i];
  return text + (impact.saves.last ? " since that save began" : " since the job began");
}

std::string describe_next_save(const Report& report) {
  const checkpoint::Rhythm& rhythm = report.kill_impact.rhythm;
  if (!rhythm.next) return rhythm.overdue ? "overdue" : rhythm.interval_s ? "late" : "unknown";
  return fmt::format("in {} to {}", rough_duration(rhythm.next->low_s),
                     rough_duration(rhythm.next->high_s));
}

Section kill_section(const Report& report) {
  const checkpoint::KillImpact& impact = report.kill_impact;
  const checkpoint::Rhythm& rhythm = impact.rhythm;
  Section section{report.running ? "Kill impact" : "Kill impact at the job's end"};
  const auto add = [&section](const char* label, std::string text) {
    if (!text.empty()) section.facts.emplace_back(label, std::move(text));
  };
  add("verdict", describe_verdict(report));
  add("advice", advice_on(report));
  add("checkpoint", describe_checkpoint(report));
  if (const auto& last = impact.saves.last; last && last->check != "none")
    add("checked", last->evidence);
  add("at risk", describe_work_at_risk(report));
  if (const auto& save = impact.saves.unfinished) {
    add(save->interrupted ? "cut short" : "being written", describe_unfinished(impact, *save));
  }
  if (report.running) {
    add("next save",
        describe_next_save(report) + (rhythm.next ? ", estimated from those so far" : ""));
  }
  if (impact.time_left_s) add("time limit", "in " + duration(*impact.time_left_s));
  if (rhythm.interval_s && rhythm.saving_share) {
    add("saves", fmt::format("every {}, taking {:.1f}% of the time", duration(*rhythm.interval_s),
                             100 * *rhythm.saving_share));
  }
  add_memory(report, section);
  if (report.all_calls.count != 0) {
    add("on the device", impact.queued
                             ? fmt::format("at most {} and {}, which no wait has covered",
                                           counted(impact.queued->launches, "launch", "launches"),
                                           counted(impact.queued->transfers, "transfer"))
                             : "unknown");
  }
  if (report.running) {
    add_processes("ends", impact.census.processes, report, section);
    add_processes("affects", impact.census.readers, report, section);
  }
  for (Warning& warning : warnings_of(report)) add("warning", std::move(warning.message));
  return section;
}

}  // namespace gpuopt::report

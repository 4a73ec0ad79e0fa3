#include <fmt/format.h>

#include <algorithm>

#include "analysis/report/finding_wording.hpp"
#include "analysis/report/kill_wording.hpp"
#include "analysis/report/time_sections.hpp"
#include "analysis/report/views.hpp"
#include "analysis/report/wording.hpp"
#include "analysis/timeline/clock.hpp"

namespace gpuopt::report {
namespace {

using protocol::Counter;

std::string calls(const Report& report) {
  const timeline::CallTotal& all = report.all_calls;
  const timeline::NamedCall& top = report.calls.front();
  return fmt::format("{}{}, {} of host time; most in {} ({})", counted(all.count, "GPU call"),
                     all.errors != 0 ? fmt::format(" ({} failed)", number(all.errors)) : "",
                     duration(timeline::to_seconds(all.host_ns)), top.name,
                     duration(timeline::to_seconds(top.total.host_ns)));
}

std::string memory(const Report& report) {
  const std::uint64_t count = report.counter(Counter::kAllocations);
  if (count == 0) return "no device allocation";
  std::string text =
      fmt::format("{}, {}, peak {}", counted(count, "allocation"),
                  counted(report.counter(Counter::kFrees), "free"), bytes(report.peak));
  const auto top =
      std::find_if(report.allocations.begin(), report.allocations.end(),
                   [](const auto& p) { return p.kind == "device" || p.kind == "managed"; });
  if (top != report.allocations.end() && !top->site.empty() && top->calls.count > 1) {
    text += fmt::format("; {} from {}", number(top->calls.count), describe_site(*top));
  }
  return text;
}

std::string work(const Report& report) {
  std::string text = counted(report.counter(Counter::kLaunches), "launch", "launches");
  const std::uint64_t copies = report.counter(Counter::kCopies);
  if (copies != 0) {
    text += fmt::format(", {} of {}", counted(copies, "copy", "copies"),
                        bytes(report.counter(Counter::kCopiedBytes)));
  }
  const std::string load = describe_device_load(report);
  return load.empty() ? text : text + "; device " + load;
}

// The commonest reason is worth its space only when there is little else to say.
std::string with_reason(std::string text, const Optimisation& optimisation, std::uint64_t acted) {
  if (optimisation.aside.empty() || optimisation.aside.front().count <= acted) return text;
  const AsideReason& top = optimisation.aside.front();
  return fmt::format("{}; stood aside {}: {}", text,
                     top.count == 1 ? "once" : counted(top.count, "time"), top.meaning);
}

std::string at_risk(const Report& report) {
  const std::uint64_t held = report.kill_impact.held_bytes();
  const std::string work = describe_work_at_risk(report);
  return held == 0 ? work : fmt::format("{}; {} of device memory held", work, bytes(held));
}

}  // namespace

std::string render_summary(const Report& report, const std::string& location) {
  std::string text = "gpuopt: " + printable(headline(report)) + '\n';
  const auto line = [&](std::string_view label, std::string_view value) {
    text += fmt::format("        {:<11} {}\n", label, printable(value));
  };
  const checkpoint::KillImpact& impact = report.kill_impact;
  const bool used_gpu = !report.calls.empty();
  if (used_gpu) {
    line("calls", calls(report));
    line("memory", memory(report));
    line("work", work(report));
    line("pool",
         with_reason(describe_pool(report), report.pool, report.counter(Counter::kPoolHits)));
    line("overlap", with_reason(describe_overlap(report), report.overlap,
                                report.counter(Counter::kShadowCopies) +
                                    report.counter(Counter::kStagedCopies)));
    if (!report.findings.empty()) line("to fix", describe_top_finding(report));
    if (const auto alerts = report.alerts(); !alerts.empty())
      line("alert", alerts.front()->evidence);
  } else {
    line("calls", "no GPU call was seen");
  }
  if (impact.saves.last) line("checkpoint", describe_checkpoint(report));
  if (used_gpu || impact.saves.last || impact.saves.unfinished || impact.saves.broken) {
    line("at risk", at_risk(report));
    line("kill", describe_verdict(report));
    if (const auto warnings = warnings_of(report); !warnings.empty())
      line("warning", warnings.front().message);
  }
  if (!report.gaps.empty()) {
    const std::size_t more = report.gaps.size() - 1;
    line("incomplete",
         report.gaps.front() + (more != 0 ? fmt::format(" (and {} more)", more) : ""));
  }
  line("report", location);
  return text;
}

}  // namespace gpuopt::report

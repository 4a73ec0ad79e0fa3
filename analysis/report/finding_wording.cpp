#include "analysis/report/finding_wording.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/report/wording.hpp"

namespace gpuopt::report {
namespace {

using findings::Basis;
using findings::Finding;
using findings::Target;

void add_code(const char* label, std::string_view code, Section& section) {
  while (!code.empty()) {
    const std::string_view line = code.substr(0, code.find('\n'));
    section.facts.emplace_back(label, line);
    code.remove_prefix(std::min(code.size(), line.size() + 1));
  }
}

void add_places(const Finding& finding, Depth depth, Section& section) {
  std::vector<std::string> kernels;
  kernels.reserve(finding.kernels.size());
  for (const std::string& kernel : finding.kernels) kernels.push_back(short_name(kernel));
  if (kernels.size() > 1)
    section.facts.emplace_back("kernels", fmt::to_string(fmt::join(kernels, ", ")));
  for (const timeline::Site& site : finding.sites) {
    std::string place = describe(site.front());
    if (site.size() > 1 && depth != Depth::kBasic) place += ", called by " + describe(site[1]);
    if (section.facts.empty() || section.facts.back().second != place)
      section.facts.emplace_back("at", place);
  }
  if (!finding.regions.empty())
    section.facts.emplace_back("region", fmt::to_string(fmt::join(finding.regions, ", ")));
}

}  // namespace

Target target_of(const Report& report) {
  if (report.explanation.target) return *report.explanation.target;
  const auto uses = [&](std::string_view api) {
    return std::ranges::find(report.devices, api, &Device::api) != report.devices.end();
  };
  if (uses("hip")) return Target::kRocm;
  return uses("opencl") && !uses("cuda") ? Target::kOpenCl : Target::kCuda;
}

const findings::Advice& advice_for(const Finding& finding, const Report& report) {
  return finding.rule->advice[static_cast<std::size_t>(target_of(report))];
}

std::string_view name_of(Target target) {
  constexpr std::string_view kNames[] = {"cuda", "rocm", "opencl", "metal"};
  return kNames[static_cast<std::size_t>(target)];
}

std::string_view name_of(Basis basis) {
  constexpr std::string_view kNames[] = {"recorded", "sampled", "static", "sensors"};
  return kNames[static_cast<std::size_t>(basis)];
}

std::string describe_saving(const Finding& finding) {
  if (finding.saving_bytes) return bytes(*finding.saving_bytes) + " of the peak";
  if (!finding.saving_s || finding.saving_s->high == 0) return "";
  const auto [low, high] = *finding.saving_s;
  std::string text = fmt::format("{} to {}", low == 0 ? "0" : duration(low), duration(high));
  if (finding.span_s >= high) {
    text += fmt::format(" ({:.0f}% to {:.0f}%)", 100 * low / finding.span_s,
                        100 * high / finding.span_s);
  }
  return text;
}

std::string describe_top_finding(const Report& report) {
  const Finding& top = report.findings.front();
  std::string text(top.rule->name);
  if (!top.sites.empty()) text += " at " + describe(top.sites.front().front());
  if (const std::string saving = describe_saving(top); !saving.empty()) {
    text += ", an estimated " + saving;
  } else if (!top.handled.empty()) {
    text += ", which gpuopt handles";
  }
  const std::size_t more = report.findings.size() - 1;
  return more == 0 ? text : fmt::format("{}; {} more", text, more);
}

std::string why_no_findings(const Report& report) {
  if (!report.time) return "None: no call has been analysed.";
  if (!report.time->source.empty()) return "None.";
  return "None, but the rules that need the device's time could not run.";
}

Section finding_section(const Finding& finding, std::size_t rank, const Report& report) {
  const Depth depth = report.explanation.depth;
  const findings::Advice& advice = advice_for(finding, report);
  const std::string kernel =
      finding.kernels.size() == 1 ? ": " + printable(short_name(finding.kernels.front())) : "";
  Section section{
      fmt::format("{}. {}{} [{}]", rank, finding.rule->title, kernel, finding.rule->name)};
  const std::string saving = describe_saving(finding);
  if (!saving.empty()) {
    section.facts.emplace_back("saving",
                               saving + (finding.handled.empty() ? "" : " more") +
                                   (finding.saving_s ? ", estimated by replay" : ", estimated"));
  } else if (!finding.saving_s && finding.rule->alert == nullptr) {
    section.facts.emplace_back("saving", "not estimated");
  }
  if (const auto& joules = finding.wasted_joules) {
    const std::string low = timeline::energy(joules->low);
    const std::string high = timeline::energy(joules->high);
    section.facts.emplace_back("energy", (low == high ? low : low + " to " + high) + ", estimated");
  }
  if (!finding.handled.empty()) section.facts.emplace_back("handled", finding.handled);
  add_places(finding, depth, section);
  if (finding.basis == Basis::kStatic)
    section.facts.emplace_back("basis", "a static estimate from the kernel's code");
  if (depth == Depth::kBasic && finding.rule->alert != nullptr)
    section.facts.emplace_back("evidence", finding.evidence);
  if (depth != Depth::kBasic) {
    std::string evidence = finding.evidence;
    if (finding.processes > 1)
      evidence += fmt::format(" This is the worst of {} processes.", finding.processes);
    section.facts.emplace_back("evidence", evidence);
    section.facts.emplace_back("why", finding.rule->reason);
  }
  if (depth == Depth::kDeep) {
    for (const std::string& detail : finding.details) section.facts.emplace_back("detail", detail);
  }
  section.facts.emplace_back("fix", advice.fix);
  if (depth != Depth::kBasic) {
    add_code("before", advice.before, section);
    add_code("after", advice.after, section);
  }
  return section;
}

}  // namespace gpuopt::report

#include "analysis/report/finding_wording.hpp"
#include "analysis/report/json_parts.hpp"

namespace gpuopt::report {

Json findings_json(const Report& report) {
  return list(report.findings, [&](const findings::Finding& finding) {
    const findings::Advice& advice = advice_for(finding, report);
    const auto range = [](const std::optional<findings::Range>& ends) {
      return ends ? Json{{"low", ends->low}, {"high", ends->high}} : Json();
    };
    return Json{{"rule", finding.rule->name},
                {"title", finding.rule->title},
                {"subject", or_null(finding.subject)},
                {"sites", list(finding.sites, site_json)},
                {"kernels", finding.kernels},
                {"regions", finding.regions},
                {"processes", finding.processes},
                {"saving_s", range(finding.saving_s)},
                {"wasted_joules", range(finding.wasted_joules)},
                {"saving_bytes", or_null(finding.saving_bytes)},
                {"handled", or_null(finding.handled)},
                {"basis", name_of(finding.basis)},
                {"evidence", finding.evidence},
                {"reason", finding.rule->reason},
                {"details", finding.details},
                {"advice",
                 {{"target", name_of(target_of(report))},
                  {"fix", advice.fix},
                  {"before", advice.before},
                  {"after", advice.after}}}};
  });
}

}  // namespace gpuopt::report

#include "launcher/doctor/doctor.hpp"

#include <algorithm>

#include "analysis/report/json_parts.hpp"
#include "analysis/report/sections.hpp"
#include "launcher/command/output.hpp"
#include "launcher/command/terminal.hpp"

namespace gpuopt::doctor {
namespace {

using report::Json;

const char* name_of(State state) {
  return state == State::kFound ? "found" : state == State::kAbsent ? "absent" : "fault";
}

Json to_json(const std::vector<Check>& checks) {
  return report::list(checks, [](const Check& check) {
    return Json{{"name", check.name},
                {"state", name_of(check.state)},
                {"found", check.found},
                {"advice", report::or_null(check.advice)}};
  });
}

std::string to_text(const char* title, const std::vector<Check>& checks) {
  report::Section section{.title = title, .columns = {{"check"}, {"state"}, {""}}};
  for (const Check& check : checks) {
    report::TableRow& row = section.rows.emplace_back(
        report::TableRow{{check.name, name_of(check.state), check.found}});
    if (!check.advice.empty()) row.notes.push_back(check.advice);
  }
  return report::lay_out(std::move(section), command::colour_of_stdout());
}

bool has_fault(const std::vector<Check>& checks) {
  return std::ranges::count(checks, State::kFault, &Check::state) != 0;
}

}  // namespace

int examine(const std::string& job, bool json) {
  const std::vector<Check> of_job = job.empty() ? std::vector<Check>() : check_job(job);
  const std::vector<Check> of_machine = check_machine();
  if (json) {
    const Json all{{"machine", to_json(of_machine)},
                   {"job", job.empty() ? Json() : to_json(of_job)}};
    command::print(all.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n');
  } else {
    command::print(to_text("This machine", of_machine));
    if (!job.empty()) command::print('\n' + to_text("The job", of_job));
  }
  return has_fault(of_machine) || has_fault(of_job) ? command::kAtFault : command::kSuccess;
}

}  // namespace gpuopt::doctor

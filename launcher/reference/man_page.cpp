#include <fmt/format.h>

#include "launcher/reference/reference.hpp"

namespace gpuopt::reference {
namespace {

// So that flags and paths can be copied from the page.
std::string escaped(std::string_view text) {
  std::string out = "\\&";
  for (const char letter : text) {
    if (letter == '~') {
      out += "\\(ti";
      continue;
    }
    if (letter == '-' || letter == '\\') out += '\\';
    out += letter;
  }
  return out;
}

std::string synopsis(const std::string& name, const Command& command) {
  return fmt::format("\\fB{}\\fR [options] {}\n", escaped(name), escaped(command.operands));
}

std::string parameters_of(const Command& command) {
  std::string text;
  for (const Parameter& one : command.parameters) {
    const std::string variable = one.variable.empty() ? "" : ", \\fB" + one.variable + "\\fR";
    text += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR{}\n{}\n", escaped(one.name), one.value,
                        variable, escaped(one.help));
  }
  return command.notes.empty() ? text : text + ".PP\n" + escaped(command.notes) + '\n';
}

}  // namespace

std::string man_page(const Command& command, const std::string& version) {
  std::string page = fmt::format(
      ".TH {0} 1 \"\" \"gpuopt {1}\"\n.nh\n.ad l\n.SH NAME\n{0} \\- {2}\n.SH SYNOPSIS\n{3}"
      ".SH OPTIONS\n{4}",
      command.name, version, escaped(command.summary), synopsis(command.name, command),
      parameters_of(command));
  if (!command.subcommands.empty()) page += ".SH COMMANDS\n";
  for (const Command& one : command.subcommands) {
    page += fmt::format(".SS {}\n{}.PP\n{}.\n{}", one.name,
                        synopsis(command.name + ' ' + one.name, one), escaped(one.summary),
                        parameters_of(one));
  }
  return page + fmt::format(
                    ".SH SEE ALSO\n.BR {} (1),\nand the manual in share/doc/gpuopt, beside the bin "
                    "folder.\n",
                    command.subcommands.empty() ? "gpuopt" : "gpuopt\\-run");
}

}  // namespace gpuopt::reference

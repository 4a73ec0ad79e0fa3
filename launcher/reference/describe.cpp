#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "interpose/protocol/options.hpp"
#include "launcher/reference/reference.hpp"
#include "launcher/run/preload.hpp"

namespace gpuopt::reference {
namespace {

// "off, safe or fast" is a list; "a size such as 512M" is none.
std::vector<std::string> choices_in(std::string_view expected) {
  if (expected.starts_with("a ") || expected.find("such as") != std::string_view::npos) return {};
  std::vector<std::string> words = run::split(expected, ", ");
  std::erase_if(words, [](const std::string& word) { return word.empty() || word == "or"; });
  return words;
}

// CLI11 gives a set of words as TEXT:{one,two}.
Parameter parameter_of(const CLI::Option& option) {
  Parameter parameter{option.get_name(), "", option.get_description()};
  if (!parameter.is_flag() || option.get_expected_min() == 0) return parameter;
  const std::string type = option.get_type_name();
  parameter.value = type.substr(0, type.find(':'));
  if (const std::size_t open = type.find('{'); open != std::string::npos) {
    parameter.value = type.substr(open + 1, type.find('}') - open - 1);
    parameter.choices = run::split(parameter.value, ",");
    std::ranges::replace(parameter.value, ',', '|');
  }
  return parameter;
}

}  // namespace

Command describe(const CLI::App& app) {
  Command command{app.get_name(), app.get_description(), "", {}, app.get_footer()};
  for (const CLI::Option* option : app.get_options()) {
    if (option == app.get_help_ptr()) continue;
    const Parameter& added = command.parameters.emplace_back(parameter_of(*option));
    if (added.is_flag()) continue;
    command.operands = added.name == "PROGRAM"  ? "-- PROGRAM [ARG...]"
                       : option->get_required() ? added.name
                                                : '[' + added.name + ']';
  }
  for (const CLI::App* shown :
       app.get_subcommands([](const CLI::App* one) { return !one->get_group().empty(); })) {
    command.subcommands.push_back(describe(*shown));
    command.operands = "COMMAND ...";
  }
  return command;
}

Command describe_gpuopt_run() {
  Command command{
      "gpuopt-run",
      "Runs an unmodified CUDA, HIP or OpenCL program with gpuopt loaded",
      "[--] PROGRAM [ARG...]",
      {},
      "Each option can also be set by the variable beside it; the option wins. The exit "
      "status is the program's own, or 125 for a bad option, 126 for a program that "
      "cannot be executed, and 127 for one that was not found."};
  for (const protocol::OptionSpec& option : protocol::option_table()) {
    std::string help = fmt::format("{} Takes {}.", option.help, option.expected);
    if (*option.default_text != '\0') help += fmt::format(" Default: {}.", option.default_text);
    command.parameters.push_back({std::string("--") + option.flag, option.value_name, help,
                                  choices_in(option.expected), option.variable});
  }
  return command;
}

}  // namespace gpuopt::reference

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "launcher/reference/reference.hpp"

namespace gpuopt::reference {
namespace {

// With no reply, bash completes a file's name.
std::string bash_body(const Command& command) {
  std::string cases;
  std::string flags = "--help";
  for (const Parameter& one : command.parameters) {
    if (!one.is_flag()) continue;
    flags += ' ' + one.name;
    if (!one.value.empty())
      cases += fmt::format("    {}) words='{}' ;;\n", one.name, fmt::join(one.choices, " "));
  }
  std::string names;
  for (const Command& one : command.subcommands) names += one.name + ' ';
  return fmt::format(
      "  case $previous in\n{}    *) if [[ $word == -* ]]; then words='{}'; else words='{}'; fi "
      ";;\n"
      "  esac\n",
      cases, flags, names);
}

// The first sentence, without what _arguments would take for syntax.
std::string zsh_hint(const std::string& help) {
  std::string hint;
  for (const char letter : help.substr(0, help.find(". "))) {
    if (letter == '[' || letter == ']' || letter == ':') hint += '\\';
    hint += letter == '\'' ? "'\\''" : std::string(1, letter);
  }
  return hint;
}

std::string zsh_arguments(const Command& command) {
  std::string text =
      command.runs_a_program() ? "_arguments -S -A '-*' --help" : "_arguments --help";
  for (const Parameter& one : command.parameters) {
    if (!one.is_flag()) continue;
    const std::string action = !one.choices.empty()
                                   ? fmt::format("({})", fmt::join(one.choices, " "))
                               : one.value == "FOLDER" || one.value == "JOB" ? "_files -/"
                                                                             : " ";
    text += one.value.empty() ? fmt::format(" \\\n  '{}[{}]'", one.name, zsh_hint(one.help))
                              : fmt::format(" \\\n  '{}=[{}]:{}:{}'", one.name, zsh_hint(one.help),
                                            one.value, action);
  }
  if (command.runs_a_program()) return text + " \\\n  '*::program:_normal'";
  if (command.subcommands.empty())
    return command.operands.empty() ? text : text + " \\\n  ':job:_files -/'";
  std::string names;
  for (const Command& one : command.subcommands) names += one.name + ' ';
  return text + fmt::format(" \\\n  ':command:({})'", names);
}

}  // namespace

std::string bash_completion(const Command& command) {
  std::string cases;
  for (const Command& one : command.subcommands)
    cases += fmt::format("  [2-9]*:{0} | 1?*:{0})\n{1}  ;;\n", one.name, bash_body(one));
  // Past `--`, or past gpuopt-run's options, the words are the program's.
  return fmt::format(
      R"script(_{0}() {{
  local word=$2 previous=$3 words index
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  for ((index = 1; index < COMP_CWORD; ++index)); do
    [[ ${{COMP_WORDS[index]}} == -- ]] && return
    {3}
  done
  case $COMP_CWORD:${{COMP_WORDS[1]}} in
{1}  *)
{2}  ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  {4}
}}
complete -o default -F _{0} {0}
)script",
      command.name, cases, bash_body(command),
      command.runs_a_program()
          ? "[[ ${COMP_WORDS[index]} != [-=]* && ${COMP_WORDS[index - 1]} != [-=]* ]] && return"
          : "",
      command.runs_a_program()
          ? R"([[ $word != -* && $word != */* && $previous != -* ]] && mapfile -t COMPREPLY < <(compgen -c -- "$word"))"
          : "");
}

std::string zsh_completion(const Command& command) {
  std::string cases;
  for (const Command& one : command.subcommands) {
    cases += fmt::format("<3->:{})\n  shift words\n  ((CURRENT--))\n  {}\n  ;;\n", one.name,
                         zsh_arguments(one));
  }
  return fmt::format("#compdef {}\n\ncase $CURRENT:$words[2] in\n{}*)\n  {}\n  ;;\nesac\n",
                     command.name, cases, zsh_arguments(command));
}

}  // namespace gpuopt::reference

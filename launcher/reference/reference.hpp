#pragma once

// Man pages and shell completions, made from the same tables as --help.

#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace gpuopt::reference {

struct Parameter {
  std::string name;   // "--format", or "JOB"
  std::string value;  // empty for a switch, and for a positional one
  std::string help;
  std::vector<std::string> choices{};
  std::string variable{};

  bool is_flag() const { return name.starts_with("--"); }
};

struct Command {
  std::string name;
  std::string summary;
  std::string operands;  // as a synopsis shows them
  std::vector<Parameter> parameters{};
  std::string notes{};
  std::vector<Command> subcommands{};

  bool runs_a_program() const { return operands.find("PROGRAM") != std::string::npos; }
};

Command describe(const CLI::App& app);
Command describe_gpuopt_run();

std::string man_page(const Command& command, const std::string& version);
std::string bash_completion(const Command& command);
std::string zsh_completion(const Command& command);

}  // namespace gpuopt::reference

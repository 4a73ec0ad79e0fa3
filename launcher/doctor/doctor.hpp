#pragma once

#include <string>
#include <vector>

namespace gpuopt::doctor {

enum class State {
  kFound,
  kAbsent,  // gpuopt works without it, or this machine has no use for it
  kFault,
};

struct Check {
  std::string name;
  State state;
  std::string found;
  std::string advice{};
};

std::vector<Check> check_machine();
std::vector<Check> check_job(const std::string& job);

// Prints the checks of this machine, and of the job if one is named. Gives the exit status.
int examine(const std::string& job, bool json);

}  // namespace gpuopt::doctor

#include "launcher/run/torchrun.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <string_view>

namespace gpuopt::run {
namespace {

// Where torchrun's own options begin; null if the command is another.
const char* const* options_of(const char* const* command) {
  const std::string_view path = command[0];
  const std::string_view program = path.substr(path.rfind('/') + 1);
  if (program == "torchrun") return command + 1;
  for (++command; program.starts_with("python") && *command != nullptr && **command == '-';
       ++command) {
    if (command[0] != std::string_view("-m") || command[1] == nullptr) continue;
    const std::string_view module = command[1];
    const bool is_it = module == "torch.distributed.run" || module == "torch.distributed.launch";
    return is_it ? command + 2 : nullptr;
  }
  return nullptr;
}

// Up to the script. Underscores and dashes are the same.
std::map<std::string, std::string> values_in(const char* const* word) {
  constexpr std::string_view kSwitches[] = {
      "--standalone", "--no-python", "--run-path",          "--module",
      "-m",           "--use-env",   "--virtual-local-rank"};
  std::map<std::string, std::string> values;
  for (; *word != nullptr && **word == '-'; ++word) {
    const std::string_view text = *word;
    std::string name(text.substr(0, text.find('=')));
    std::ranges::replace(name, '_', '-');
    std::string& value = values[name];
    if (name.size() < text.size()) {
      value = text.substr(name.size() + 1);
    } else if (std::ranges::count(kSwitches, name) == 0 && word[1] != nullptr) {
      value = *++word;
    }
  }
  return values;
}

}  // namespace

std::string rendezvous_key(const char* const* command) {
  const char* const* options = options_of(command);
  if (options == nullptr) return {};
  const std::map<std::string, std::string> values = values_in(options);
  const auto value = [&](const char* option, const char* variable,
                         const char* usual) -> std::string {
    if (const auto given = values.find(option); given != values.end()) return given->second;
    const char* inherited = std::getenv(variable);
    return inherited != nullptr ? inherited : usual;
  };
  const std::string nodes = value("--nnodes", "PET_NNODES", "1");
  if (nodes.empty() || nodes == "1" || nodes == "1:1" || values.contains("--standalone")) return {};
  const std::string endpoint = value("--rdzv-endpoint", "PET_RDZV_ENDPOINT", "");
  if (!endpoint.empty())
    return "torchrun-" + endpoint + '-' + value("--rdzv-id", "PET_RDZV_ID", "none");
  return "torchrun-" + value("--master-addr", "PET_MASTER_ADDR", "127.0.0.1") + ':' +
         value("--master-port", "PET_MASTER_PORT", "29500");
}

}  // namespace gpuopt::run

#include "launcher/run/arguments.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "interpose/protocol/watcher_link.hpp"
#include "launcher/run/refusal.hpp"

namespace gpuopt::run {
namespace {

using protocol::OptionSpec;

[[noreturn]] void refuse(const std::string& message) {
  throw Refusal(Failure::kUsage, message);
}

std::string bad_value(const std::string& name, const OptionSpec& option, const std::string& text) {
  return "bad value '" + text + "' for " + name + ": expected " + option.expected;
}

// Only a warning: the variable may be meant for another release.
void warn_of_unknown_variables() {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string name(text.substr(0, text.find('=')));
    if (!name.starts_with("GPUOPT_") || name == protocol::kRootPidVariable) continue;
    const auto is_named = [&](const OptionSpec& option) { return name == option.variable; };
    if (std::ranges::none_of(protocol::option_table(), is_named)) {
      std::fprintf(stderr, "gpuopt-run: warning: %s is not a setting; see gpuopt-run --help\n",
                   name.c_str());
    }
  }
}

const OptionSpec& find_option(const std::string& flag) {
  std::string spelling = flag;
  std::ranges::replace(spelling, '_', '-');
  for (const OptionSpec& option : protocol::option_table()) {
    if (spelling == std::string("--") + option.flag) return option;
  }
  refuse("unknown option '" + flag + "' (see gpuopt-run --help)");
}

void append_wrapped(std::string_view text, std::string& out) {
  constexpr std::size_t kWidth = 74;
  while (!text.empty()) {
    const std::size_t length =
        text.size() <= kWidth ? text.size() : std::min(text.rfind(' ', kWidth), text.size());
    out.append("      ").append(text.substr(0, length)).append("\n");
    text.remove_prefix(std::min(length + 1, text.size()));
  }
}

}  // namespace

Arguments parse_arguments(const char* const* words) {
  Arguments arguments;
  while (*words != nullptr && (*words)[0] == '-') {
    const std::string word = *words++;
    if (word == "--") break;
    if (word == "--help" || word == "-h") return {Arguments::Request::kHelp, {}, nullptr};
    if (word == "--version") return {Arguments::Request::kVersion, {}, nullptr};

    const std::size_t equals = word.find('=');
    const std::string flag = word.substr(0, equals);
    const OptionSpec& option = find_option(flag);
    const bool in_next_word = equals == std::string::npos;
    if (in_next_word && (*words == nullptr || std::string_view(*words).starts_with("--"))) {
      refuse(flag + " needs a value: expected " + option.expected);
    }
    const std::string text = in_next_word ? *words++ : word.substr(equals + 1);
    if (protocol::Options scratch; !option.parse(text, scratch)) {
      refuse(bad_value(flag, option, text));
    }
    arguments.settings.push_back({&option, text});
  }
  if (*words == nullptr) {
    refuse("no program to run\nUsage: gpuopt-run [options] [--] PROGRAM [ARG...]");
  }
  arguments.command = words;
  return arguments;
}

protocol::Options checked_options_from_environment() {
  // The table's code is built without exceptions, so none may pass through it.
  static std::string complaint;
  complaint.clear();
  const auto options =
      protocol::options_from_environment([](const OptionSpec& option, const char* text) {
        if (complaint.empty()) complaint = bad_value(option.variable, option, text);
      });
  if (!complaint.empty()) refuse(complaint);
  if (options.mode != protocol::Mode::kOff) warn_of_unknown_variables();
  return options;
}

std::string help_text() {
  std::string text =
      "Usage: gpuopt-run [options] [--] PROGRAM [ARG...]\n\n"
      "Runs an unmodified CUDA, HIP or OpenCL program with gpuopt loaded, and reports on it.\n"
      "Each option can also be set by the variable beside it; the option wins.\n\n";
  for (const OptionSpec& option : protocol::option_table()) {
    constexpr std::size_t kVariableColumn = 32;
    std::string heading = std::string("  --") + option.flag + " " + option.value_name;
    heading.resize(std::max(heading.size() + 1, kVariableColumn), ' ');
    text += heading + option.variable + "\n";
    append_wrapped(option.help, text);
    std::string values = std::string("Takes ") + option.expected + ".";
    if (*option.default_text != '\0')
      values += std::string(" Default: ") + option.default_text + ".";
    append_wrapped(values, text);
  }
  return text +
         "  -h, --help\n"
         "  --version\n\n"
         "The exit status is the program's own, or 125 for a bad option, 126 for a program\n"
         "that cannot be executed, and 127 for one that was not found.\n";
}

}  // namespace gpuopt::run

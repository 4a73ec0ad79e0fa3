#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "interpose/protocol/values.hpp"
#include "launcher/command/kill.hpp"
#include "launcher/command/output.hpp"
#include "launcher/command/report.hpp"
#include "launcher/command/status.hpp"
#include "launcher/compare/compare.hpp"
#include "launcher/devices/commands.hpp"
#include "launcher/doctor/doctor.hpp"
#include "launcher/reference/reference.hpp"
#include "launcher/watcher/watcher.hpp"

namespace gpuopt::command {
namespace {

constexpr const char* kJobHelp =
    "A job's folder, the pid of one of its processes, or a Slurm job's id";

int exit_status = kSuccess;

std::uint64_t duration_from(const char* flag, const std::string& text) {
  if (const auto nanoseconds = protocol::parse_nanoseconds(text)) return *nanoseconds;
  throw CLI::ValidationError(flag, "expected a duration such as 90s or 1h30m, not '" + text + "'");
}

void add_status(CLI::App& app) {
  static StatusOptions options;
  CLI::App* command = app.add_subcommand("status", "Say what killing a job would cost");
  command->add_option("JOB", options.job,
                      std::string(kJobHelp) + ". Default: all of your running jobs");
  command->add_flag("--json", options.json, "Print one line of JSON");
  command->add_flag("--watch", options.watch, "Print it again each second");
  command->footer(
      "Exit status: 0 safe, 3 unsafe, 4 unknown; without JOB, the worst of all. 1 is an error.");
  command->callback([] { exit_status = show_status(options); });
}

void add_kill(CLI::App& app) {
  static KillOptions options;
  CLI::App* command = app.add_subcommand("kill", "End a job, if its checkpoint is safe");
  command->add_option("JOB", options.job, kJobHelp)->required()->check([](const std::string& job) {
    return job.empty() ? "it is empty" : "";
  });
  command->add_flag("--after-checkpoint", options.after_checkpoint,
                    "First wait for the next complete save");
  command
      ->add_option_function<std::string>(
          "--timeout",
          [](const std::string& text) { options.timeout_ns = duration_from("--timeout", text); },
          "Stop waiting for a save after this long, and kill nothing. Default: no limit")
      ->type_name("DURATION");
  command
      ->add_option_function<std::string>(
          "--grace",
          [](const std::string& text) { options.grace_ns = duration_from("--grace", text); },
          "The time between SIGTERM and SIGKILL. Default: 30s")
      ->type_name("DURATION");
  command->add_flag("--dry-run", options.dry_run, "Say what would happen, and signal nothing");
  command->add_flag("--force", options.force, "Kill whatever the verdict, even during a save");
  command->footer(
      "Exit status: 0 ended; 3 or 4 refused, as unsafe or unknown; 5 timed out; 6 ended, but the "
      "checkpoint is not safe. 1 is an error.");
  command->callback([] { exit_status = kill_job(options); });
}

void add_compare(CLI::App& app, std::vector<std::string> program) {
  static compare::Options options;
  options.command = std::move(program);
  CLI::App* command =
      app.add_subcommand("compare", "Run a program several times in each mode, and choose one");
  command->add_option("--runs", options.runs, "Timed runs in each mode. Default: 5")
      ->check(CLI::Range(1, 1000));
  command->add_flag("--json", options.json, "Print one line of JSON");
  command->add_option("PROGRAM", "After --, the program and its arguments")
      ->expected(0, -1)
      ->allow_extra_args();
  command->footer(
      "Exit status: 0 the modes agree; 7 one differs; 8 the runs cannot be compared; 9 the program "
      "failed; 10 it made no GPU call; 126 or 127 it cannot be run. 1 is an error.");
  command->callback([command] {
    if (options.command.empty() || command->count("PROGRAM") != 0) {
      throw CLI::ValidationError("expected gpuopt compare [OPTIONS] -- PROGRAM [ARG...]");
    }
    exit_status = compare::compare_modes(options);
  });
}

void add_choice(CLI::App& command, const char* flag, const char* help,
                const std::vector<std::string>& names, void (*choose)(std::size_t index)) {
  const auto take = [names, choose](const std::string& name) {
    choose(static_cast<std::size_t>(std::ranges::find(names, name) - names.begin()));
  };
  command.add_option_function<std::string>(flag, take, help)
      ->transform(CLI::IsMember(names, CLI::ignore_case));
}

void add_report(CLI::App& app) {
  static ReportOptions options;
  CLI::App* command = app.add_subcommand("report", "Print the report of a running or ended job");
  command->add_option("JOB", options.job,
                      std::string(kJobHelp) + ". Default: the latest job under GPUOPT_OUT");
  command->add_option("--format", options.format, "Default: text")
      ->transform(CLI::IsMember({"text", "json", "html", "perfetto"}, CLI::ignore_case));
  add_choice(*command, "--explain-level", "How much to say of each finding. Default: medium",
             {"basic", "medium", "deep"}, [](std::size_t index) {
               options.explanation.depth = static_cast<report::Depth>(index);
             });
  add_choice(*command, "--target", "Whose terms the advice uses. Default: the recorded API's",
             {"cuda", "rocm", "opencl", "metal"}, [](std::size_t index) {
               options.explanation.target = static_cast<findings::Target>(index);
             });
  command->add_option("--baseline", options.baseline, "Another run, to set this one beside")
      ->type_name("JOB")
      ->check([](const std::string& job) { return job.empty() ? "it is empty" : ""; });
  add_choice(*command, "--scaling",
             "Whether the whole job's work, or each device's, is the same as the baseline's. "
             "Default: judged by the launches",
             {"strong", "weak"},
             [](std::size_t index) { options.scaling = static_cast<timeline::Scaling>(index); });
  command->callback([] { show_report(options); });
}

void add_devices(CLI::App& app) {
  static bool json = false;
  CLI::App* command = app.add_subcommand("devices", "List this machine's devices and their links");
  command->add_flag("--json", json, "Print one line of JSON");
  command->callback([] { devices::show_devices(json); });
}

void add_calibrate(CLI::App& app) {
  static devices::CalibrateOptions options;
  CLI::App* command = app.add_subcommand("calibrate", "Measure each device, and keep its profile");
  command->add_option("--device", options.devices, "Only this one, by its UUID or PCI address")
      ->type_name("ID");
  command->add_option("--api", options.api, "Only through this runtime")
      ->transform(CLI::IsMember({"cuda", "hip", "opencl"}, CLI::ignore_case));
  const auto set_size = [](const std::string& text) {
    options.buffer_bytes = protocol::parse_bytes(text).value_or(0);
    if (options.buffer_bytes >= devices::kLeastBufferBytes) return;
    throw CLI::ValidationError("--size", "expected a size of at least 64 KiB, not '" + text + "'");
  };
  command
      ->add_option_function<std::string>(
          "--size", set_size, "Of each buffer. Default: 512 MiB, or less on a small device")
      ->type_name("SIZE");
  command->add_flag("--json", options.json, "Print one line of JSON");
  command->footer(
      "Run it on idle devices. Exit status: 0 done; 1 a device failed, or there is none.");
  command->callback([] { exit_status = devices::calibrate(options); });
}

void add_doctor(CLI::App& app) {
  static std::string job;
  static bool json = false;
  CLI::App* command = app.add_subcommand("doctor", "Say what gpuopt finds here, and what it lacks");
  command->add_option("JOB", job, std::string(kJobHelp) + ", to check that each rank is hooked");
  command->add_flag("--json", json, "Print one line of JSON");
  command->footer("Exit status: 0 nothing is at fault; 11 something is. 1 is an error.");
  command->callback([] { exit_status = doctor::examine(job, json); });
}

void add_watch(CLI::App& app) {
  static std::string out;
  static std::string key;
  CLI::App* command = app.add_subcommand("watch")->group("");  // no group hides it
  command->add_option("OUT", out)->required();
  command->add_option("KEY", key);
  command->callback([] {
    std::error_code ignored;
    const std::string start_folder = std::filesystem::current_path(ignored);
    // The job's current folder may be on a file system that someone wants to unmount.
    if (chdir("/") != 0) throw std::system_error(errno, std::generic_category(), "chdir");
    watcher::watch(out, key, start_folder);
  });
}

// For the build, which installs what this prints.
void add_describe(CLI::App& app) {
  static std::string form;
  static std::string program;
  CLI::App* command = app.add_subcommand("describe")->group("");
  command->add_option("FORM", form)->required()->check(CLI::IsMember({"man", "bash", "zsh"}));
  command->add_option("PROGRAM", program)
      ->required()
      ->check(CLI::IsMember({"gpuopt", "gpuopt-run"}));
  command->callback([&app] {
    const reference::Command described =
        program == "gpuopt" ? reference::describe(app) : reference::describe_gpuopt_run();
    print(form == "man"    ? reference::man_page(described, GPUOPT_VERSION)
          : form == "bash" ? reference::bash_completion(described)
                           : reference::zsh_completion(described));
  });
}

int run(int argc, char** argv) {
  CLI::App app("Reports on jobs that ran under gpuopt-run or LD_PRELOAD=libgpuopt.so.", "gpuopt");
  app.set_version_flag("--version", "gpuopt " GPUOPT_VERSION);
  app.require_subcommand(0, 1);
  add_report(app);
  add_status(app);
  add_kill(app);
  // CLI11 must not see the program's words: it would split one such as [a,b].
  char** const end = argv + argc;
  const bool compares = argc > 1 && std::string_view(argv[1]) == "compare";
  char** const dashes = compares ? std::find(argv, end, std::string_view("--")) : end;
  add_compare(app, {dashes == end ? end : dashes + 1, end});
  add_devices(app);
  add_calibrate(app);
  add_doctor(app);
  add_watch(app);
  add_describe(app);
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageFailure;
  }
  if (!app.get_subcommands().empty()) return exit_status;
  std::fputs(app.help().c_str(), stderr);
  return kUsageFailure;
}

}  // namespace
}  // namespace gpuopt::command

int main(int argc, char** argv) {
  try {
    return gpuopt::command::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gpuopt: %s\n", error.what());
    return gpuopt::command::kFailure;
  }
}

// gpuopt-run sets the environment, tells the watcher, and becomes the program. So the pid, the
// terminal, the signals and the exit status are the program's own.

#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include "interpose/protocol/raw_system.hpp"
#include "interpose/protocol/values.hpp"
#include "interpose/protocol/watcher_link.hpp"
#include "launcher/run/arguments.hpp"
#include "launcher/run/preload.hpp"
#include "launcher/run/program.hpp"
#include "launcher/run/torchrun.hpp"

namespace gpuopt::run {
namespace {

using protocol::JobAddress;

void say(const std::string& message) {
  std::fprintf(stderr, "gpuopt-run: %s\n", message.c_str());
}

std::string parent_of(const std::string& path) {
  return path.substr(0, path.rfind('/'));
}

std::string own_folder() {
  char path[PATH_MAX];
  const ssize_t bytes = readlink("/proc/self/exe", path, sizeof path);
  return parent_of({path, bytes > 0 ? static_cast<std::size_t>(bytes) : 0});
}

std::string library_under(const std::string& prefix) {
  const std::string usual = prefix + "/lib/libgpuopt.so";
  const std::string other = prefix + "/lib64/libgpuopt.so";
  return access(usual.c_str(), R_OK) != 0 && access(other.c_str(), R_OK) == 0 ? other : usual;
}

// In `gpuopt-run gpuopt-run PROGRAM`, this very process is already the root of a job.
std::optional<JobAddress> job_already_rooted_here() {
  const char* root = std::getenv(protocol::kRootPidVariable);
  JobAddress address{};
  if (root == nullptr || root != std::to_string(getpid()) ||
      !protocol::find_job_address(protocol::options_from_environment(nullptr), address)) {
    return std::nullopt;
  }
  return address;
}

bool same_job(const JobAddress& one, const JobAddress& other) {
  return std::string_view(one.out) == other.out && std::string_view(one.key) == other.key;
}

// Values are trimmed as they are read, so one that would lose something gets quotes to lose.
void export_exactly(const char* variable, const std::string& value) {
  setenv(variable, (protocol::unwrap(value) == value ? value : '"' + value + '"').c_str(), 1);
}

// Whatever goes wrong here costs the report, never the job.
std::optional<JobAddress> join_job(const protocol::Options& options, const Program& program,
                                   const char* const* command) {
  const auto warn = [&options](const std::string& message) {
    if (options.log <= protocol::LogLevel::kWarning) say(message);
  };
  const auto go_without = [&warn](const std::string& reason) {
    warn(reason + "; running the program without gpuopt");
    return std::nullopt;
  };
  JobAddress address{};
  if (!protocol::find_job_address(options, address)) {
    return go_without("the output folder's path is too long, or the current folder is gone");
  }
  if (const std::string key = rendezvous_key(command);
      !key.empty() && options.job.empty() && std::string_view(address.key).starts_with("tree-")) {
    protocol::TextWriter(address.key) << key;
  }
  const std::string folder = own_folder();
  const std::string library = library_under(parent_of(folder));
  if (access(library.c_str(), R_OK) != 0) return go_without(library + " is missing");
  if (!program.rejects_preload && !export_preload(library)) {
    return go_without("LD_PRELOAD cannot name " + library + ", because of its colon");
  }
  if (program.links_address_sanitizer) export_sanitizer_order_waiver();
  export_exactly("GPUOPT_OUT", address.out);
  export_exactly("GPUOPT_JOB", address.key);
  setenv(protocol::kRootPidVariable, std::to_string(getpid()).c_str(), 1);

  if (!program.unseen_reason.empty()) {
    warn("cannot see into " + program.path + ": " + program.unseen_reason + "; running it anyway");
  }
  const auto result = protocol::announce_root(address, (folder + "/gpuopt").c_str(), command,
                                              program.unseen_reason.c_str());
  if (result != protocol::LinkResult::kSent) {
    warn(std::string("there will be no report: ") + protocol::describe(result));
  }
  return address;
}

[[noreturn]] void launch(const Arguments& arguments) {
  const std::optional<JobAddress> outer_job = job_already_rooted_here();
  for (const Setting& setting : arguments.settings) {
    setenv(setting.option->variable, setting.text.c_str(), 1);
  }
  const protocol::Options options = checked_options_from_environment();
  const Program program = find_program(arguments.command[0]);

  std::optional<JobAddress> job;
  if (options.mode != protocol::Mode::kOff) job = join_job(options, program, arguments.command);
  if (outer_job && !(job && same_job(*job, *outer_job))) protocol::withdraw_root(*outer_job);

  const Refusal failure = execute(program, arguments.command);
  if (job) protocol::withdraw_root(*job);
  throw Refusal(failure);
}

}  // namespace
}  // namespace gpuopt::run

int main(int argc, char** argv) {
  using namespace gpuopt::run;
  try {
    const Arguments arguments = parse_arguments(argc > 0 ? argv + 1 : argv);
    if (arguments.request == Arguments::Request::kRun) launch(arguments);
    const bool help = arguments.request == Arguments::Request::kHelp;
    std::fputs(help ? help_text().c_str() : "gpuopt-run " GPUOPT_VERSION "\n", stdout);
    return 0;
  } catch (const Refusal& refusal) {
    say(refusal.what());
    return refusal.exit_status();
  }
}

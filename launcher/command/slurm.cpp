#include "launcher/command/slurm.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <map>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "analysis/timeline/clock.hpp"
#include "interpose/protocol/raw_system.hpp"
#include "interpose/protocol/values.hpp"

namespace gpuopt::command::slurm {
namespace {

using timeline::now_ns;

constexpr int kPatienceMs = 10'000;
constexpr std::uint64_t kRememberedNs = 30'000'000'000;

struct Outcome {
  bool has_worked = false;
  std::string output;  // stdout and stderr
};

// A user's defaults, such as SQUEUE_STATES or SCANCEL_INTERACTIVE, would change what is asked.
std::vector<char*> plain_environment() {
  std::vector<char*> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with("SQUEUE_") && !text.starts_with("SCANCEL_")) variables.push_back(*entry);
  }
  variables.push_back(nullptr);
  return variables;
}

Outcome run(std::vector<const char*> words) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return {false, std::strerror(errno)};
  const protocol::Descriptor from_child(ends[0]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  words.push_back(nullptr);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &actions, nullptr,
                                 const_cast<char**>(words.data()), plain_environment().data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) return {false, std::strerror(error)};
  Outcome outcome;
  char buffer[4096];
  for (pollfd output{from_child.get(), POLLIN, 0};;) {
    if (poll(&output, 1, kPatienceMs) <= 0) {
      kill(child, SIGKILL);
      outcome.output += "it did not answer in time";
      break;
    }
    const std::string_view text = protocol::read_some(from_child, buffer);
    if (text.empty()) break;
    outcome.output += text;
  }
  int status = 0;
  outcome.has_worked = waitpid(child, &status, 0) == child && status == 0;
  return outcome;
}

// "[days-][hours:]minutes:seconds"; nothing for a word such as UNLIMITED.
std::optional<double> seconds_in(const std::string& text) {
  if (text.empty() || text.find_first_not_of("0123456789-:") != std::string::npos)
    return std::nullopt;
  const std::size_t dash = text.find('-');
  double seconds = 0;
  std::istringstream parts(text.substr(dash + 1));
  for (std::string part; std::getline(parts, part, ':');)
    seconds = seconds * 60 + std::strtod(part.c_str(), nullptr);
  return dash == std::string::npos ? seconds : seconds + 86400 * std::strtod(text.c_str(), nullptr);
}

}  // namespace

std::optional<std::string> id_in(const std::string& job) {
  constexpr std::string_view kPrefix = "slurm:";
  const bool has_prefix = protocol::is_one_of(job.substr(0, kPrefix.size()), {kPrefix});
  const std::string id(protocol::unwrap(job.substr(has_prefix ? kPrefix.size() : 0)));
  const bool is_id = !id.empty() && std::isdigit(static_cast<unsigned char>(id.front())) != 0 &&
                     id.find_first_not_of("0123456789_+") == std::string::npos;
  return is_id ? std::optional(id) : std::nullopt;
}

std::optional<Job> find(const std::string& id) {
  const Outcome listing =
      run({"squeue", "--noheader", "--jobs", id.c_str(), "--format", "job %A %T %L %Z"});
  std::vector<Job> jobs;
  std::istringstream lines(listing.has_worked ? listing.output : "");
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string mark;
    std::string left;
    Job job;
    if (!(words >> mark >> job.id >> job.state >> left) || mark != "job") continue;
    std::getline(words >> std::ws, job.work_folder);
    job.time_left_s = seconds_in(left);
    if (job.id == id) return job;
    jobs.push_back(std::move(job));
  }
  return jobs.size() == 1 ? std::optional(jobs.front()) : std::nullopt;
}

// An array's own id is also that of one of its tasks, and scancel would take it for all of them.
void cancel(const std::string& id) {
  const Outcome listing =
      run({"squeue", "--noheader", "--array", "--jobs", id.c_str(), "--format", "job %A %i"});
  std::string exact = id;
  std::istringstream lines(listing.output);
  bool is_listed = false;
  for (std::string line; !is_listed && std::getline(lines, line);) {
    is_listed = line.starts_with("job " + id + ' ');
    if (is_listed) exact = line.substr(line.rfind(' ') + 1);
  }
  const bool has_gone =
      listing.has_worked || listing.output.find("Invalid job id") != std::string::npos;
  if (!is_listed && has_gone) return;
  const Outcome outcome = is_listed ? run({"scancel", "--quiet", exact.c_str()}) : listing;
  if (!outcome.has_worked) {
    throw std::runtime_error("Slurm job " + id + " could not be cancelled: " +
                             std::string(protocol::unwrap(outcome.output)));
  }
}

void add_time_limit(report::Report& report) {
  struct Known {
    std::uint64_t asked_ns = 0;
    std::optional<double> left_s;
  };
  static std::map<std::string, Known> limits;
  const std::string& id = report.launch.slurm_job;
  if (id.empty() || !report.running) return;
  Known& limit = limits[id];
  if (limit.asked_ns == 0 || now_ns() - limit.asked_ns > kRememberedNs) {
    limit.left_s = find(id).value_or(Job()).time_left_s;
    limit.asked_ns = now_ns();
  }
  if (!limit.left_s) return;
  report.kill_impact.time_left_s =
      std::max(0.0, *limit.left_s - timeline::to_seconds(now_ns() - limit.asked_ns));
}

}  // namespace gpuopt::command::slurm

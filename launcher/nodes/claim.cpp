#include "launcher/nodes/claim.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <map>
#include <thread>

#include "analysis/cluster/node_folders.hpp"
#include "analysis/timeline/clock.hpp"
#include "analysis/timeline/file_io.hpp"
#include "analysis/timeline/proc_files.hpp"
#include "interpose/protocol/watcher_link.hpp"
#include "launcher/nodes/liveness.hpp"
#include "launcher/processes/census.hpp"

namespace gpuopt::nodes {
namespace {

using timeline::now_ns;

constexpr std::uint64_t kSecondNs = 1'000'000'000;
constexpr std::uint64_t kPatienceNs = 4 * kSecondNs;
constexpr std::uint64_t kFreshNs = 2 * kSecondNs;
constexpr std::uint64_t kLatestRankNs = 600 * kSecondNs;

// What tells apart two jobs that have the same key.
std::string scope_of(const std::string& key) {
  const bool is_loopback = key.starts_with("torchrun-localhost") ||
                           key.starts_with("torchrun-127.") || key.starts_with("torchrun-::1:") ||
                           key.starts_with("torchrun-0.0.0.0");
  const bool is_from_slurm = key.starts_with("slurm-") || key.starts_with("pmix-");
  const char* restarts = std::getenv("SLURM_RESTART_COUNT");
  return fmt::format("{} {} {}", getuid(), is_loopback ? timeline::own_host() : "",
                     is_from_slurm && restarts != nullptr ? restarts : "");
}

// Then the job began here, whatever the same numbers may mean on another machine.
bool names_a_local_tree(const std::string& key) {
  timeline::LivingProcess root;
  unsigned long long ticks = 0;
  if (std::sscanf(key.c_str(), "tree-%d-%llu", &root.pid, &ticks) != 2) return false;
  root.start_ticks = ticks;
  return processes::is_alive(root);
}

// By the calendar, which nodes need not agree on.
std::uint64_t apparent_age_ns(const timeline::JobState& state) {
  const std::uint64_t written_ns = state.start_unix_ns + (state.as_of_ns - state.start_ns);
  const std::uint64_t calendar_ns = now_ns(CLOCK_REALTIME);
  return std::max(written_ns, calendar_ns) - std::min(written_ns, calendar_ns);
}

}  // namespace

bool is_default_key(std::string_view key) {
  return key.starts_with("pmix-") || key.starts_with("slurm-") || key.starts_with("torchrun-") ||
         key.starts_with("tree-");
}

bool awaits_ranks(const timeline::Launch& launch) {
  return !launch.root_ranks.empty() && launch.root_ranks.size() < launch.tasks;
}

Claim::Claim(const std::string& out, std::string key) : out_(out), key_(std::move(key)) {
  const std::string name = key_ + '\n' + scope_of(key_);
  stem_ = fmt::format("{}/.job-{:016x}.", out, XXH64(name.data(), name.size(), 0));
}

// A state that is being rewritten shows that a watcher lives. Equal clocks only shorten the wait.
bool Claim::runs_in(const std::string& folder) const {
  const std::uint64_t began_ns = now_ns();
  std::map<std::string, std::uint64_t> first_seen;
  for (; now_ns() - began_ns < kPatienceNs;
       std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    if (timeline::names_in(folder).empty()) return false;
    timeline::Launch launch;
    std::uint64_t age_ns = UINT64_MAX;
    bool has_ended = true;
    for (const std::string& name : cluster::node_names(folder)) {
      const std::string node = cluster::node_folder(folder, name);
      const bool is_gone = watcher_is_gone(node);
      const std::optional<timeline::JobState> state = cluster::state_of_node(node);
      if (state && state->final) {
        launch.merge(state->launch);
        age_ns = std::min(age_ns, apparent_age_ns(*state));
        continue;
      }
      if (is_gone) return false;
      has_ended = false;
      const std::uint64_t as_of_ns = state ? state->as_of_ns : 0;
      const bool has_changed = first_seen.try_emplace(name, as_of_ns).first->second != as_of_ns;
      if (!state || !state->running) continue;
      // One that ran here has given up the job's socket, so it is most likely about to end.
      if (state->census.pid_space == timeline::own_pid_space()
              ? as_of_ns > began_ns
              : has_changed || apparent_age_ns(*state) < kFreshNs) {
        return true;
      }
    }
    if (!has_ended) continue;
    return awaits_ranks(launch) && age_ns < kLatestRankNs &&
           !std::ranges::binary_search(launch.root_ranks, protocol::rank_from_environment());
  }
  return false;
}

std::optional<std::string> Claim::find_running() {
  for (;; ++number_) {
    std::error_code absent;
    std::string name = std::filesystem::read_symlink(link(number_), absent).filename();
    // An earlier job may have removed its link after a later one took the next.
    if (absent && std::filesystem::is_symlink(link(number_ + 1), absent)) continue;
    if (name.empty()) return std::nullopt;
    // Anyone can make a link in an output folder that users share.
    struct stat folder {};
    const bool is_own = lstat((out_ + '/' + name).c_str(), &folder) == 0 &&
                        S_ISDIR(folder.st_mode) && folder.st_uid == geteuid();
    if (is_own && !names_a_local_tree(key_) && runs_in(out_ + '/' + name)) return name;
  }
}

bool Claim::take(const std::string& folder_name) {
  if (symlink(folder_name.c_str(), link(number_).c_str()) == 0 || errno != EEXIST) return true;
  // An NFS client may not show the link yet, and must not be asked for ever.
  timeline::names_in(out_);
  std::error_code absent;
  const std::filesystem::path holder = std::filesystem::read_symlink(link(number_), absent);
  if (absent) ++number_;
  return holder == folder_name;  // a request that NFS has sent twice
}

void Claim::release() const {
  for (unsigned number = number_ + 1; number-- > 0;) unlink(link(number).c_str());
}

}  // namespace gpuopt::nodes

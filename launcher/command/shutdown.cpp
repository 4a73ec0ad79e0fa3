#include "launcher/command/shutdown.hpp"

#include <algorithm>
#include <thread>

#include "analysis/checkpoint/piece.hpp"
#include "analysis/timeline/clock.hpp"

namespace gpuopt::command {
namespace {

using timeline::LivingProcess;
using timeline::now_ns;
using timeline::Role;
using Processes = JobControl::Processes;

constexpr std::uint64_t kSecondNs = 1'000'000'000;
// A save may have further files, and its writer wants a moment to leave.
constexpr std::uint64_t kLingeringNs = kSecondNs;
constexpr std::uint64_t kShortestStallNs = 5 * kSecondNs;
constexpr std::uint64_t kLongestDyingNs = 60 * kSecondNs;

bool is_worker(const LivingProcess& process) {
  return process.role == Role::kWorker;
}

}  // namespace

void Shutdown::terminate(const Processes& processes) {
  Processes fresh;
  for (const LivingProcess& process : processes) {
    const std::string& node = job_.status().report.nodes.at(process.node).name;
    if (terminated_.emplace(node, process.pid, process.start_ticks).second)
      fresh.push_back(process);
  }
  job_.signal(nodes::Order::kTerminate, fresh);
}

// A worker that saves in its handler needs the others until it is done: PyTorch raises an error
// when a loader dies, mpirun kills its ranks after two seconds, and a script with a trap would
// signal it a second time. A script without one must not go on to its next command.
void Shutdown::begin(Processes processes) {
  is_holding_back_ =
      std::ranges::any_of(processes, [](auto& one) { return is_worker(one) && one.handles_term; });
  was_abrupt_ = !is_holding_back_;
  std::erase_if(processes, [this](const LivingProcess& process) {
    const bool goes_first =
        is_worker(process) || (process.role == Role::kParent && !process.handles_term);
    return is_holding_back_ && !goes_first;
  });
  // Slurm is told first, or a batch script would go on to its next command. It can take longer to
  // answer than a freeze lasts, and no worker may begin a save meanwhile.
  if (!is_holding_back_ && on_all_told_) {
    Processes workers = processes;
    std::erase_if(workers, std::not_fn(is_worker));
    job_.signal(nodes::Order::kDoom, workers);
    on_all_told_();
  }
  terminate(processes);
  begun_ns_ = last_seen_ns_ = now_ns();
}

bool Shutdown::must_spare_save() {
  if (options_.force) return false;
  // A silent watcher may be hiding one.
  if (job_.status().contact == Contact::kSilent) return true;
  const timeline::UnfinishedSave* save = job_.status().running_save();
  if (save == nullptr) return false;
  if (!save->staged && !save->kept_open && save->lacks.empty()) return true;
  // The other kinds may be no save at all, and count only while they change.
  const auto stamp = checkpoint::stamp_of(save->path);
  if (std::exchange(save_stamp_, stamp) != stamp) save_changed_ns_ = now_ns();
  return now_ns() - save_changed_ns_ < std::max(options_.grace_ns, kShortestStallNs);
}

// A node may be silent because it is saving to a slow disk, and Slurm would cut that short.
bool Shutdown::may_hide_workers() const {
  return is_holding_back_ && on_all_told_ && !options_.force && job_.is_cut_off() &&
         now_ns() - last_seen_ns_ < std::max(options_.grace_ns, kLongestDyingNs);
}

void Shutdown::escalate() {
  const auto kill_all = [this](const Processes& processes) {
    if (must_spare_save()) return;
    job_.signal(nodes::Order::kKill, processes);
    if (killed_ns_ == 0) killed_ns_ = now_ns();
  };
  if (!job_.while_frozen(kill_all) && options_.force) kill_all(job_.find_processes());
}

bool Shutdown::await_end(std::uint64_t deadline_ns, Progress& progress) {
  std::uint64_t spared_until_ns = 0;
  for (Processes left; !(left = job_.find_processes()).empty() || may_hide_workers();) {
    if (!left.empty()) last_seen_ns_ = now_ns();
    job_.refresh(Depth::kBrief);
    if (must_spare_save()) {
      if (now_ns() >= deadline_ns) {
        progress.say("timed out during a save; the job has had SIGTERM, and was not killed");
        return false;
      }
      progress.show("waiting for a save to end");
      spared_until_ns = now_ns() + kLingeringNs;
    } else if (is_holding_back_ && std::ranges::none_of(left, is_worker)) {
      is_holding_back_ = false;
      if (on_all_told_) on_all_told_();
      terminate(left);
      spared_until_ns = now_ns() + (options_.force ? 0 : kLingeringNs);
    } else if (killed_ns_ != 0 && now_ns() - killed_ns_ > kLongestDyingNs) {
      progress.say("process " + std::to_string(left.front().pid) +
                   " is stuck in the kernel, and outlives SIGKILL");
      return false;
    } else if (now_ns() - begun_ns_ >= options_.grace_ns && now_ns() >= spared_until_ns) {
      escalate();
    } else if (!is_holding_back_) {
      terminate(left);  // those that have started since
    }
    std::this_thread::sleep_for(kPollPeriod);
  }
  if (is_holding_back_ && on_all_told_) on_all_told_();
  return true;
}

}  // namespace gpuopt::command

#include "launcher/command/job_control.hpp"

#include <unistd.h>

#include <chrono>
#include <thread>

#include "analysis/timeline/clock.hpp"
#include "analysis/timeline/proc_files.hpp"
#include "launcher/command/node_status.hpp"
#include "launcher/processes/census.hpp"

namespace gpuopt::command {
namespace {

constexpr std::uint64_t kLongestStopNs = 5'000'000'000;

}  // namespace

JobControl::JobControl(JobStatus status) : status_(std::move(status)) {}

void JobControl::refresh(Depth depth) {
  try {
    status_ = ask_again(status_, depth);
  } catch (const std::runtime_error& error) {
    // Its folder may have gone with it. One that merely takes no request hides a job that runs.
    const bool may_run = !status_.is_here && status_.contact != Contact::kGone &&
                         access(status_.folder.c_str(), F_OK) == 0;
    status_.contact = may_run ? Contact::kSilent : Contact::kGone;
    static_cast<checkpoint::Judgement&>(status_.report.kill_impact) = {
        checkpoint::Verdict::kUnknown, error.what()};
  }
}

const JobControl::Processes& JobControl::find_processes() {
  if (!status_.is_here) {
    refresh(Depth::kThorough);
    if (!status_.is_here)
      return own_ = status_.contact != Contact::kGone ? status_.impact().census.processes
                                                      : Processes();
  }
  timeline::Census census = status_.impact().census;
  census.processes.insert(census.processes.end(), own_.begin(), own_.end());
  own_.clear();
  foreign_.clear();
  for (timeline::LivingProcess& process : processes::find_processes(census)) {
    if (timeline::is_of_own_user(process.pid)) {
      own_.push_back(std::move(process));
    } else if (processes::is_alive(process)) {
      foreign_.push_back(std::move(process));
    }
  }
  return own_;
}

void JobControl::prepare_freeze() {
  if (!status_.is_here) return;
  prepared_ = std::make_unique<processes::Freeze>();
  find_processes();
}

// A node that has gone quiet may be saving, so it counts as one that did not stop.
bool JobControl::while_nodes_are_frozen(const std::function<void(const Processes&)>& act) {
  const nodes::Request freeze(status_.folder, nodes::Order::kFreeze);
  status_ = await_answers(freeze);
  if (!status_.is_live()) return false;
  act(own_ = status_.impact().census.processes);
  return true;
}

void JobControl::signal(nodes::Order order, const Processes& processes) {
  if (status_.is_here) {
    nodes::signal_as_ordered(order, processes);
  } else if (!processes.empty()) {
    await_answers({status_.folder, order, status_.report.nodes, processes});
  }
}

bool JobControl::while_frozen(const std::function<void(const Processes&)>& act) {
  if (!status_.is_here) return while_nodes_are_frozen(act);
  if (!prepared_) prepare_freeze();
  const std::unique_ptr<processes::Freeze> freeze = std::move(prepared_);
  freeze->add(own_);
  const std::uint64_t deadline_ns = timeline::now_ns() + kLongestStopNs;
  freeze->add(find_processes());
  // A process can fork, or join the job, until the moment at which it stops.
  do {
    while (!freeze->holds() && timeline::now_ns() < deadline_ns) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    if (!freeze->holds()) return false;
    refresh(Depth::kThorough);
    if (!status_.is_here) return false;  // another node has joined
  } while (freeze->add(find_processes()) != 0);
  if (!freeze->holds()) return false;
  act(own_);
  return true;
}

}  // namespace gpuopt::command

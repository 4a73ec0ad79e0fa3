#include "launcher/watcher/orders.hpp"

#include <algorithm>
#include <utility>

#include "analysis/timeline/clock.hpp"
#include "analysis/timeline/file_io.hpp"
#include "analysis/timeline/state_codec.hpp"
#include "launcher/processes/census.hpp"

namespace gpuopt::watcher {
namespace {

using nodes::Order;
using timeline::LivingProcess;
using timeline::now_ns;

constexpr std::uint64_t kSecondNs = 1'000'000'000;
constexpr std::uint64_t kPeriodAloneNs = kSecondNs;
constexpr std::uint64_t kPeriodWithPeersNs = kSecondNs / 2;
// One request is often followed by more, and a kill must be quick to hit the gap between two saves.
constexpr std::uint64_t kAlertNs = 3 * kSecondNs;
// By then, its command has died.
constexpr std::uint64_t kLongestRequestNs = 60 * kSecondNs;

}  // namespace

void Orders::answer(const std::string& token, const timeline::SavedJob& job) const {
  timeline::replace_file(nodes::answer_path(folder_.path(), token), encode_state(job));
}

void Orders::obey(const std::string& file, const nodes::RequestName& request) {
  const timeline::SavedJob job = outline_(request.order != Order::kBrief);
  if (request.order == Order::kFreeze) {
    hold_ = std::make_unique<Hold>();
    hold_->file = file;
    hold_->token = request.token;
    hold_->freeze.add(job.state.census.processes);
    return;
  }
  std::vector<LivingProcess> targets =
      nodes::targets_in(folder_.job_path() + '/' + file, folder_.node_name());
  std::erase_if(targets,
                [&](auto& one) { return !processes::is_among(one, job.state.census.processes); });
  if (nodes::signal_as_ordered(request.order, targets)) terminated_ = job.state.census;
  answer(request.token, job);
}

// The answer waits for a drain that began after the last process had stopped.
void Orders::tighten_hold() {
  if (!std::exchange(hold_->has_stopped, hold_->freeze.holds())) return;
  const timeline::SavedJob job = outline_(true);
  hold_->has_stopped &= hold_->freeze.add(job.state.census.processes) == 0;
  if (!hold_->has_stopped) return;
  hold_->is_answered = true;
  answer(hold_->token, job);
}

void Orders::forget(const std::vector<std::string>& files) {
  std::erase_if(seen_, [&](const auto& entry) {
    const auto& [file, seen] = entry;
    const std::uint64_t age_ns = now_ns() - seen.since_ns;
    if (age_ns > kLongestRequestNs) unlink((folder_.job_path() + '/' + file).c_str());
    const bool stands = std::ranges::find(files, file) != files.end();
    if (hold_ && hold_->file == file && (!stands || age_ns > nodes::kLongestFreezeNs))
      hold_.reset();
    if (!stands) unlink(nodes::answer_path(folder_.path(), seen.token).c_str());
    return !stands;
  });
}

void Orders::serve(bool has_peers) {
  const std::uint64_t now = now_ns();
  if (folder_.path().empty() || (now < next_look_ns_ && now >= alert_until_ns_ && !hold_)) return;
  next_look_ns_ = now + (has_peers ? kPeriodWithPeersNs : kPeriodAloneNs);
  const std::vector<std::string> files = timeline::names_in(folder_.job_path());
  forget(files);
  try {
    if (hold_ && !hold_->is_answered) tighten_hold();
    for (const std::string& file : files) {
      const std::optional<nodes::RequestName> request = nodes::parse_request(file);
      if (!request || (request->order == Order::kFreeze && hold_)) continue;
      if (!seen_.try_emplace(file, Seen{request->token, now}).second) continue;
      alert_until_ns_ = now + kAlertNs;
      obey(file, *request);
    }
  } catch (const std::system_error&) {
    // The disk is full, or no process can be started. The command then finds this node quiet.
    if (hold_ && !hold_->is_answered) hold_.reset();
  }
}

void Orders::finish() {
  forget({});
  if (terminated_) processes::terminate(processes::find_processes(*terminated_));
}

}  // namespace gpuopt::watcher

#include "launcher/command/node_status.hpp"

#include <map>
#include <thread>

#include "analysis/checkpoint/recheck.hpp"
#include "analysis/cluster/node_folders.hpp"
#include "analysis/report/saved_job.hpp"
#include "analysis/timeline/clock.hpp"
#include "launcher/nodes/liveness.hpp"

namespace gpuopt::command {
namespace {

using timeline::now_ns;

constexpr std::uint64_t kPatienceNs = 4'000'000'000;
// It leaves time to act before the watchers let go.
constexpr std::uint64_t kFreezePatienceNs = nodes::kLongestFreezeNs / 2;

cluster::Part as_recorded(const std::string& job_folder, const std::string& name) {
  cluster::Part part = cluster::load_part(job_folder, name);
  checkpoint::recheck(part.job.state.checkpoints);
  part.is_quiet = !part.job.state.final;
  // Whether they still run is not known.
  part.job.state.census.processes.clear();
  return part;
}

// An answer for each node that has given one; an empty entry for each that never will.
using Answered = std::map<std::string, std::optional<timeline::SavedJob>>;

Answered collect(const nodes::Request& request, std::vector<std::string>& names) {
  const std::uint64_t patience_ns =
      request.order() == nodes::Order::kFreeze ? kFreezePatienceNs : kPatienceNs;
  const std::uint64_t deadline_ns = now_ns() + patience_ns;
  Answered answered;
  while (true) {
    names = cluster::node_names(request.job_folder());
    for (const std::string& name : names) {
      if (answered.contains(name)) continue;
      if (auto answer = request.answer_of(name)) {
        answered[name] = std::move(answer);
      } else if (nodes::watcher_is_done(cluster::node_folder(request.job_folder(), name))) {
        answered[name];
      }
    }
    if (answered.size() >= names.size() || now_ns() >= deadline_ns) return answered;
    std::this_thread::sleep_for(std::chrono::milliseconds(10 + names.size()));
  }
}

JobStatus merged(const std::string& folder, const std::vector<std::string>& names,
                 Answered answered) {
  Contact contact = answered.size() < names.size() ? Contact::kSilent : Contact::kGone;
  std::vector<cluster::Part> parts;
  for (const std::string& name : names) {
    std::optional<timeline::SavedJob>& answer = answered[name];
    parts.push_back(answer ? cluster::Part{name, {std::move(*answer)}} : as_recorded(folder, name));
    if (answer && contact == Contact::kGone) contact = Contact::kLive;
  }
  const bool is_lone_and_quiet = parts.size() == 1 && parts.front().is_quiet;
  timeline::LoadedJob job = cluster::merge_parts(std::move(parts));
  if (is_lone_and_quiet) job.state.nodes = {{"", job.state.host, false, true}};
  JobStatus status{{folder, report::build_saved_report(job)}, contact, false, job.lacks_job_state};
  if (contact == Contact::kGone) status.report.running = false;
  return status;
}

}  // namespace

JobStatus await_answers(const nodes::Request& request) {
  std::vector<std::string> names;
  Answered answered = collect(request, names);
  return merged(request.job_folder(), names, std::move(answered));
}

JobStatus as_nodes_recorded(const std::string& job_folder) {
  const std::vector<std::string> names = cluster::node_names(job_folder);
  Answered over;
  for (const std::string& name : names) {
    if (nodes::watcher_is_done(cluster::node_folder(job_folder, name))) over[name];
  }
  return merged(job_folder, names, std::move(over));
}

JobStatus ask_nodes(const std::string& job_folder, Depth depth) {
  return await_answers(
      {job_folder, depth == Depth::kBrief ? nodes::Order::kBrief : nodes::Order::kStatus});
}

}  // namespace gpuopt::command

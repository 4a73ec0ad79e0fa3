#include "launcher/nodes/requests.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <random>
#include <sstream>

#include "analysis/cluster/node_folders.hpp"
#include "analysis/timeline/file_io.hpp"
#include "analysis/timeline/state_codec.hpp"
#include "launcher/processes/signals.hpp"

namespace gpuopt::nodes {
namespace {

constexpr std::string_view kPrefix = "request.";
constexpr std::string_view kOrderNames[] = {"brief", "status",    "freeze",
                                            "doom",  "terminate", "kill"};

std::string new_token() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace

bool signal_as_ordered(Order order, const std::vector<timeline::LivingProcess>& processes) {
  if (order == Order::kTerminate) {
    processes::terminate(processes);
    return true;
  }
  if (order != Order::kDoom && order != Order::kKill) return false;
  for (const timeline::LivingProcess& process : processes)
    processes::send_signal(process, order == Order::kDoom ? SIGTERM : SIGKILL);
  return true;
}

std::optional<RequestName> parse_request(std::string_view file_name) {
  if (!file_name.starts_with(kPrefix)) return std::nullopt;
  file_name.remove_prefix(kPrefix.size());
  const std::size_t dot = file_name.find('.');
  const auto* order = std::ranges::find(kOrderNames, file_name.substr(dot + 1));
  if (dot == std::string_view::npos || order == std::end(kOrderNames)) return std::nullopt;
  return RequestName{std::string(file_name.substr(0, dot)),
                     static_cast<Order>(order - std::begin(kOrderNames))};
}

std::string answer_path(const std::string& node_folder, const std::string& token) {
  return node_folder + "/answer." + token;
}

std::vector<timeline::LivingProcess> targets_in(const std::string& request_path,
                                                const std::string& node_name) {
  std::vector<timeline::LivingProcess> targets;
  std::ifstream lines(request_path);
  timeline::LivingProcess process;
  for (std::string node;
       lines >> process.pid >> process.start_ticks && std::getline(lines, node);) {
    if (node == ' ' + node_name) targets.push_back(process);
  }
  return targets;
}

Request::Request(std::string job_folder, Order order, const std::vector<timeline::Node>& nodes,
                 const std::vector<timeline::LivingProcess>& targets)
    : job_folder_(std::move(job_folder)),
      order_(order),
      token_(new_token()),
      path_(fmt::format("{}/{}{}.{}", job_folder_, kPrefix, token_,
                        kOrderNames[static_cast<std::size_t>(order)])) {
  std::string lines;
  for (const timeline::LivingProcess& process : targets)
    lines +=
        fmt::format("{} {} {}\n", process.pid, process.start_ticks, nodes.at(process.node).name);
  // The owner's watchers must be able to read what root asks.
  timeline::publish_file(path_, lines, timeline::Readers::kEveryone);
}

Request::~Request() {
  ::unlink(path_.c_str());
}

std::optional<timeline::SavedJob> Request::answer_of(const std::string& node_name) const {
  const std::string folder = cluster::node_folder(job_folder_, node_name);
  const std::string path = answer_path(folder, token_);
  // By listing: an NFS client would remember for a minute that the name was not there.
  const std::vector<std::string> names = timeline::names_in(folder);
  if (std::ranges::find(names, path.substr(folder.size() + 1)) == names.end()) return std::nullopt;
  timeline::SavedJob job;
  try {
    if (!decode_state(timeline::read_file(path), job)) return std::nullopt;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  return job;
}

}  // namespace gpuopt::nodes

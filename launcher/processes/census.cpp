#include "launcher/processes/census.hpp"

#include <algorithm>
#include <csignal>
#include <cstddef>
#include <map>

#include "analysis/timeline/names.hpp"
#include "analysis/timeline/proc_files.hpp"
#include "analysis/timeline/secrets.hpp"
#include "interpose/protocol/process_identity.hpp"
#include "interpose/protocol/values.hpp"

namespace gpuopt::processes {
namespace {

using timeline::Census;
using timeline::LivingProcess;
using timeline::Role;

struct Node {
  LivingProcess process;
  Node* parent = nullptr;
  std::vector<Node*> children{};
  bool is_known = false;
  bool is_in_job = false;
};

std::map<pid_t, Node> read_tree(const Census& census) {
  std::map<pid_t, Node> tree;
  std::map<pid_t, pid_t> parents;
  for (const pid_t pid : timeline::ids_in("/proc")) {
    const auto status = protocol::read_process_status(pid);
    if (!status || status->ended || status->identity.start_ticks < census.first_ticks) continue;
    tree[pid].process = {pid, status->identity.start_ticks};
    parents[pid] = status->parent;
  }
  for (auto& [pid, node] : tree) {
    const auto parent = tree.find(parents[pid]);
    if (parent == tree.end()) continue;
    node.parent = &parent->second;
    parent->second.children.push_back(&node);
  }
  for (const LivingProcess& known : census.processes) {
    const auto found = tree.find(known.pid);
    if (found == tree.end() || found->second.process.start_ticks != known.start_ticks) continue;
    found->second.is_known = true;
    if (known.role == Role::kWorker) found->second.process.role = Role::kWorker;
  }
  return tree;
}

// Only gpuopt-run sets the root's pid. A shell in which someone exported the other two is no part.
bool names_the_job(const timeline::Environment& environment, const Census& census) {
  if (environment[protocol::kRootPidVariable].empty()) return false;
  protocol::JobAddress address{};
  protocol::TextWriter(address.out) << protocol::unwrap(environment["GPUOPT_OUT"]);
  protocol::TextWriter(address.key) << protocol::unwrap(environment["GPUOPT_JOB"]);
  address.pid_namespace = protocol::own_pid_namespace();
  return text_of(protocol::socket_name(address)) == census.socket;
}

// Parents first.
std::vector<Node*> members_of(std::map<pid_t, Node>& tree, const Census& census) {
  std::vector<Node*> queue;
  for (auto& [pid, node] : tree) {
    if (node.parent == nullptr) queue.push_back(&node);
  }
  std::ranges::stable_sort(queue, {}, [](const Node* node) { return node->process.start_ticks; });
  std::vector<Node*> members;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    Node& node = *queue[next];
    const pid_t pid = node.process.pid;
    if (pid == census.watcher_pid || pid == getpid()) continue;
    queue.insert(queue.end(), node.children.begin(), node.children.end());
    const timeline::Environment environment(pid);
    node.is_in_job = node.is_known || (node.parent != nullptr && node.parent->is_in_job) ||
                     names_the_job(environment, census);
    if (!node.is_in_job) continue;
    node.process.command = short_command_of(pid);
    node.process.rank = protocol::rank_from([&](const char* name) { return environment[name]; });
    node.process.handles_term = timeline::catches_signal(pid, SIGTERM);
    node.process.is_preloaded =
        environment["LD_PRELOAD"].find("libgpuopt") != std::string_view::npos;
    members.push_back(&node);
  }
  return members;
}

// A child that writes the checkpoints for its parent, whose SIGTERM handler may need it.
bool writes_for_parent(const Node& node) {
  if (node.process.role != Role::kWorker || node.parent == nullptr) return false;
  const LivingProcess& own = node.process;
  const LivingProcess& parent = node.parent->process;
  return !parent.command.empty() && !own.command.empty() &&
         timeline::file_name(parent.command[0]) == timeline::file_name(own.command[0]) &&
         parent.rank == own.rank && parent.handles_term && !own.handles_term;
}

void assign_roles(const std::vector<Node*>& members) {
  for (Node* node : members) {
    if (!writes_for_parent(*node)) continue;
    node->process.role = Role::kHelper;
    node->parent->process.role = Role::kWorker;
  }
  std::set<std::vector<std::string>> rank_commands;
  for (const Node* node : members) {
    const LivingProcess& process = node->process;
    if (process.role == Role::kWorker && process.rank >= 0) rank_commands.insert(process.command);
  }
  for (Node* node : members) {
    LivingProcess& process = node->process;
    const Role above = node->parent != nullptr ? node->parent->process.role : Role::kChild;
    if (process.role == Role::kWorker) continue;
    if (above == Role::kWorker || above == Role::kHelper) {
      process.role = Role::kHelper;
    } else if (process.rank >= 0 && rank_commands.contains(process.command)) {
      process.role = Role::kWorker;
    }
  }
  for (const Node* worker : members) {
    if (worker->process.role != Role::kWorker) continue;
    for (const Node* node = worker; node->parent != nullptr && node->parent->is_in_job;
         node = node->parent) {
      LivingProcess& above = node->parent->process;
      if (above.role == Role::kChild) above.role = Role::kParent;
      if (above.role == Role::kParent && above.rank != node->process.rank)
        above.role = Role::kLauncher;
    }
  }
}

}  // namespace

std::string text_of(const protocol::SocketName& name) {
  return {name.address.sun_path + 1, name.length - offsetof(sockaddr_un, sun_path) - 1};
}

bool is_alive(const LivingProcess& process) {
  const auto status = protocol::read_process_status(process.pid);
  return status && !status->ended && status->identity.start_ticks == process.start_ticks;
}

bool is_among(const LivingProcess& process, const std::vector<LivingProcess>& others) {
  return std::ranges::any_of(others, [&](const LivingProcess& other) {
    return other.pid == process.pid && other.start_ticks == process.start_ticks;
  });
}

std::vector<std::string> short_command_of(pid_t pid) {
  std::vector<std::string> command;
  std::size_t room = 512;
  // Masked first: the cut may take away what marks a secret.
  for (const std::string& word : timeline::mask_secrets(timeline::command_of(pid))) {
    if (room == 0) break;
    command.push_back(timeline::valid_utf8(word.substr(0, room)));
    room -= std::min(room, word.size() + 1);
  }
  return command;
}

std::vector<LivingProcess> find_processes(const Census& census) {
  std::map<pid_t, Node> tree = read_tree(census);
  const std::vector<Node*> members = members_of(tree, census);
  assign_roles(members);
  std::vector<LivingProcess> processes;
  processes.reserve(members.size());
  for (Node* node : members) processes.push_back(std::move(node->process));
  return processes;
}

}  // namespace gpuopt::processes

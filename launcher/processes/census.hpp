#pragma once

// Finds a job's processes, and those that read its logs.

#include <set>
#include <string>
#include <vector>

#include "analysis/timeline/job_model.hpp"
#include "interpose/protocol/link_message.hpp"

namespace gpuopt::processes {

std::string text_of(const protocol::SocketName& name);

// That very process, and not a later one with its pid.
bool is_alive(const timeline::LivingProcess& process);
bool is_among(const timeline::LivingProcess& process,
              const std::vector<timeline::LivingProcess>& others);

// Those of census.processes that are alive, their descendants, and orphans whose environment names
// the job; parents before their children. The watcher and the caller are never among them. Of the
// roles given, only kWorker is kept.
std::vector<timeline::LivingProcess> find_processes(const timeline::Census& census);

// Processes outside the job that have one of its logs or outputs open, or are given a folder above
// one with --logdir. The search is cut short on a crowded machine.
std::vector<timeline::LivingProcess> find_readers(const timeline::Census& census,
                                                  const std::set<std::string>& logs);

// Cut to a length that a report can show, and valid UTF-8.
std::vector<std::string> short_command_of(pid_t pid);

}  // namespace gpuopt::processes

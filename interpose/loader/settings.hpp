#pragma once

#include <atomic>

#include "interpose/protocol/options.hpp"

namespace gpuopt::loader {

inline constinit std::atomic<const protocol::Options*> settings_once_read = nullptr;
[[gnu::noinline]] const protocol::Options& read_settings();

// The GPUOPT_* variables, read once: at start-up, or at the first hook if that comes sooner.
inline const protocol::Options& settings() {
  const protocol::Options* options = settings_once_read.load(std::memory_order_acquire);
  return options != nullptr ? *options : read_settings();
}

// For a library that the driver has injected, before anything is recorded: it can change nothing,
// and all that it sees comes from CUPTI.
void restrict_to_observing();
bool is_injected();

// Calls report for each variable whose value was refused, and which therefore has its default.
void for_each_bad_setting(void (*report)(const protocol::OptionSpec& option, const char* text));

// The pid that gpuopt-run gave the program, or 0 under a bare preload.
int job_root_pid();

}  // namespace gpuopt::loader

#pragma once

// What /proc says of a living process. Each answer is empty or false once it has gone.

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace gpuopt::timeline {

std::string proc_path(pid_t pid, std::string_view name);
// The numbers that name the entries of a folder such as /proc or /proc/1/task.
std::vector<pid_t> ids_in(const std::string& folder);

std::vector<std::string> command_of(pid_t pid);

// As it was when the program started.
class Environment {
 public:
  explicit Environment(pid_t pid);
  std::string_view operator[](std::string_view variable) const;

 private:
  std::string entries_;
};

// Every thread is stopped, so it does nothing more until it is continued.
bool is_frozen(pid_t pid);
bool catches_signal(pid_t pid, int signal);
// Its main thread is stopped, and will take the signal when it runs again.
bool stopped_main_thread_takes(pid_t pid, int signal);
// Both its real and its effective user are this process's.
bool is_of_own_user(pid_t pid);
bool maps_for_writing(pid_t pid, const std::string& path);

// Equal for those who mean the same process by a pid and a start time: one boot, one namespace.
std::string own_pid_space();
// Equal for those whose monotonic clocks agree.
std::string own_clock();
std::string own_host();

}  // namespace gpuopt::timeline

#include "analysis/timeline/proc_files.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <filesystem>
#include <sstream>
#include <system_error>

#include "analysis/timeline/file_io.hpp"
#include "analysis/timeline/names.hpp"

namespace gpuopt::timeline {
namespace {

std::string read_or_empty(const std::string& path) {
  try {
    return read_file(path);
  } catch (const std::system_error&) {
    return {};
  }
}

// Reads on from a label in the status file.
std::istringstream status_after(const std::string& path, std::string_view label) {
  const std::string status = read_or_empty(path);
  const std::size_t at = status.find(label);
  return std::istringstream(at == std::string::npos ? "" : status.substr(at + label.size()));
}

bool mask_holds(pid_t pid, std::string_view label, int signal) {
  std::uint64_t mask = 0;
  status_after(proc_path(pid, "status"), label) >> std::hex >> mask;
  return (mask >> (signal - 1) & 1U) != 0;
}

}  // namespace

std::string proc_path(pid_t pid, std::string_view name) {
  return "/proc/" + std::to_string(pid) + "/" + std::string(name);
}

std::vector<pid_t> ids_in(const std::string& folder) {
  std::vector<pid_t> ids;
  for (const std::string& name : names_in(folder)) {
    pid_t id = 0;
    const char* end = name.data() + name.size();
    if (std::from_chars(name.data(), end, id).ptr == end) ids.push_back(id);
  }
  return ids;
}

std::vector<std::string> command_of(pid_t pid) {
  std::istringstream packed(read_or_empty(proc_path(pid, "cmdline")));
  std::vector<std::string> command;
  for (std::string word; std::getline(packed, word, '\0');) command.push_back(word);
  return command;
}

Environment::Environment(pid_t pid) : entries_('\0' + read_or_empty(proc_path(pid, "environ"))) {}

std::string_view Environment::operator[](std::string_view variable) const {
  const std::string label = '\0' + std::string(variable) + '=';
  const std::size_t at = entries_.find(label);
  return at == std::string::npos ? "" : entries_.c_str() + at + label.size();
}

bool is_frozen(pid_t pid) {
  const std::vector<pid_t> threads = ids_in(proc_path(pid, "task"));
  return !threads.empty() && std::ranges::all_of(threads, [pid](pid_t thread) {
    char state = 'X';
    status_after(proc_path(pid, "task/" + std::to_string(thread) + "/status"), "\nState:") >> state;
    return std::string_view("TtZX").find(state) != std::string_view::npos;
  });
}

bool catches_signal(pid_t pid, int signal) {
  return mask_holds(pid, "\nSigCgt:", signal);
}

bool stopped_main_thread_takes(pid_t pid, int signal) {
  char state = 'X';
  status_after(proc_path(pid, "status"), "\nState:") >> state;
  return state == 'T' && !mask_holds(pid, "\nSigBlk:", signal);
}

bool is_of_own_user(pid_t pid) {
  uid_t real = 0;
  uid_t effective = 0;
  return status_after(proc_path(pid, "status"), "\nUid:") >> real >> effective &&
         real == getuid() && effective == geteuid();
}

bool maps_for_writing(pid_t pid, const std::string& path) {
  std::istringstream maps(read_or_empty(proc_path(pid, "maps")));
  for (std::string line; std::getline(maps, line);) {
    if (line.ends_with(path) && line.find("w-s ") != std::string::npos) return true;
  }
  return false;
}

std::string own_pid_space() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/ns/pid", ignored).string() +
         read_or_empty("/proc/sys/kernel/random/boot_id");
}

std::string own_clock() {
  return read_or_empty("/proc/sys/kernel/random/boot_id") +
         read_or_empty("/proc/self/timens_offsets");
}

std::string own_host() {
  utsname system{};
  ::uname(&system);
  return valid_utf8(system.nodename);
}

}  // namespace gpuopt::timeline

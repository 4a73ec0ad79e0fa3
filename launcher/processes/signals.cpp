#include "launcher/processes/signals.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "analysis/timeline/proc_files.hpp"
#include "interpose/protocol/process_identity.hpp"
#include "launcher/processes/census.hpp"

namespace gpuopt::processes {
namespace {

using protocol::Descriptor;
using timeline::LivingProcess;

constexpr int kLongestFreezeMs = 20'000;

// Children first: a process group that loses its leader while a member is stopped gets SIGHUP.
void thaw(const std::vector<LivingProcess>& stopped) {
  std::for_each(stopped.rbegin(), stopped.rend(), [](auto& one) { send_signal(one, SIGCONT); });
}

[[noreturn]] void guard(const Descriptor& from_freezer) {
  std::vector<LivingProcess> stopped;
  while (true) {
    pollfd news{.fd = from_freezer.get(), .events = POLLIN, .revents = 0};
    protocol::ProcessIdentity next;
    if (poll(&news, 1, kLongestFreezeMs) == 0) {
      thaw(stopped);
    } else if (recv(from_freezer.get(), &next, sizeof next, 0) == sizeof next) {
      stopped.push_back({next.pid, next.start_ticks});
    } else {
      thaw(stopped);
      _exit(0);
    }
  }
}

}  // namespace

bool send_signal(const LivingProcess& process, int signal) {
  // The descriptor is tied to one process, so what is checked after opening it stays true.
  const Descriptor handle(syscall(SYS_pidfd_open, process.pid, 0));
  if (process.pid <= 0 || !is_alive(process) || !timeline::is_of_own_user(process.pid))
    return false;
  // A running process takes a signal on its main thread, and a stopped one on whichever wakes
  // first. Python would then not run its handler until the main thread came out of a wait.
  if (signal == SIGTERM && timeline::stopped_main_thread_takes(process.pid, signal)) {
    return is_alive(process) && syscall(SYS_tgkill, process.pid, process.pid, signal) == 0;
  }
  if (!handle) return kill(process.pid, signal) == 0;
  return syscall(SYS_pidfd_send_signal, handle.get(), signal, nullptr, 0) == 0;
}

void terminate(const std::vector<LivingProcess>& processes) {
  std::vector<LivingProcess> told;
  for (const LivingProcess& process : processes) {
    if (send_signal(process, SIGTERM)) told.push_back(process);
  }
  thaw(told);
}

Freeze::Freeze() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot freeze the job");
  }
  to_guard_ = Descriptor(ends[0]);
  const Descriptor from_freezer(ends[1]);
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  guard_ = fork();
  const int error = errno;
  if (guard_ == 0) {
    to_guard_ = {};
    setsid();
    guard(from_freezer);
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
  if (guard_ < 0) throw std::system_error(error, std::generic_category(), "cannot freeze the job");
}

Freeze::~Freeze() {
  thaw(stopped_);
  kill(guard_, SIGKILL);
  waitpid(guard_, nullptr, 0);
}

std::size_t Freeze::add(const std::vector<LivingProcess>& processes) {
  const std::size_t before = given_.size();
  for (const LivingProcess& process : processes) {
    if (is_among(process, given_)) continue;
    given_.push_back(process);
    if (timeline::is_frozen(process.pid)) continue;
    const protocol::ProcessIdentity identity{process.pid, process.start_ticks};
    if (send(to_guard_.get(), &identity, sizeof identity, MSG_NOSIGNAL) < 0) {
      throw std::system_error(errno, std::generic_category(), "cannot freeze the job");
    }
    if (send_signal(process, SIGSTOP)) stopped_.push_back(process);
  }
  return given_.size() - before;
}

bool Freeze::holds() const {
  return std::ranges::all_of(stopped_, [](const LivingProcess& process) {
    return timeline::is_frozen(process.pid) || !is_alive(process);
  });
}

}  // namespace gpuopt::processes

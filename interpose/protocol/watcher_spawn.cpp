// The caller clones a go-between, which clones the watcher and ends. Both share the caller's memory
// until exec, so no page table is copied, and the go-between has no exit signal, which hides it
// from wait(). The socket is made in the go-between, out of reach of another thread's fork.

#include "interpose/protocol/watcher_spawn.hpp"

#include <dirent.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstddef>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#ifdef __SANITIZE_THREAD__
// TSan takes every clone for a fork, and spoils the caller's state in the memory that both share.
// It does not intercept glibc's other name for the function.
extern "C" int clone_process(int (*)(void*), void*, int, void*, ...) asm("__clone");
#else
extern "C" int clone_process(int (*)(void*), void*, int, void*, ...) asm("clone");
#endif

namespace gpuopt::protocol {
namespace {

constexpr std::size_t kStackBytes = std::size_t{64} * 1024;
using KernelSignalSet = std::uint64_t;

// Lies in one mapping, followed by the watcher's environment.
struct Spawn {
  alignas(64) std::byte go_between_stack[kStackBytes];
  alignas(64) std::byte watcher_stack[kStackBytes];
  const char* arguments[6];
  const char** environment;
  const SocketName* name;
  bool go_between_stays;
  SpawnResult result;
  std::atomic<pid_t> busy;  // a futex; the kernel clears it too, should the go-between be killed
};

void close_from(int first) {
  if (syscall(SYS_close_range, first, ~0U, 0) == 0) return;
  syscall(SYS_close, first);  // leaves room for the listing in a full table
  const Descriptor listing = open_for_reading("/proc/self/fd");
  alignas(dirent64) char entries[2048];
  long bytes = 0;
  while ((bytes = syscall(SYS_getdents64, listing.get(), entries, sizeof entries)) > 0) {
    for (long offset = 0; offset < bytes;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries + offset);
      const std::string_view name = entry->d_name;
      int number = -1;
      std::from_chars(name.data(), name.data() + name.size(), number);
      if (number >= first && number != listing.get()) syscall(SYS_close, number);
      offset += entry->d_reclen;
    }
  }
}

// Afterwards 0, 1 and 2 are all taken, so the next descriptor is kListenerDescriptor.
bool keep_only_stderr() {
  const int last_replaced = has_stderr() ? STDOUT_FILENO : STDERR_FILENO;
  close_from(kListenerDescriptor);
  for (int number = 0; number <= last_replaced; ++number) {
    syscall(SYS_close, number);
    if (syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR) != number) return false;
  }
  return true;
}

void set_signal_mask(KernelSignalSet mask, KernelSignalSet* previous) {
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, previous, sizeof mask);
}

int become_watcher(void* argument) {
  Spawn& spawn = *static_cast<Spawn*>(argument);
  const std::uint64_t default_action[4] = {};  // the kernel's struct sigaction
  for (int signal = 1; signal < NSIG; ++signal) {
    syscall(SYS_rt_sigaction, signal, default_action, nullptr, sizeof(KernelSignalSet));
  }
  set_signal_mask(0, nullptr);
  spawn.result = SpawnResult::kStarted;
  syscall(SYS_execve, spawn.arguments[0], spawn.arguments, spawn.environment);
  spawn.result = SpawnResult::kNoProgram;
  return 1;
}

pid_t start_watcher(Spawn& spawn) {
  syscall(SYS_setsid);
  if (!keep_only_stderr()) return -1;
  const Descriptor listener = listen_at(*spawn.name);
  if (!listener) {
    if (errno == EADDRINUSE) spawn.result = SpawnResult::kNameTaken;
    return -1;
  }
  syscall(SYS_fcntl, listener.get(), F_SETFD, 0);
  return clone_process(become_watcher, std::end(spawn.watcher_stack), CLONE_VM | CLONE_VFORK,
                       &spawn);
}

int go_between(void* argument) {
  Spawn& spawn = *static_cast<Spawn*>(argument);
  const pid_t watcher = start_watcher(spawn);
  if (spawn.result != SpawnResult::kStarted) {
    if (watcher > 0) syscall(SYS_wait4, watcher, nullptr, __WALL, nullptr);
  } else if (spawn.go_between_stays) {
    syscall(SYS_close, STDERR_FILENO);
    syscall(SYS_prctl, PR_SET_NAME, "gpuopt-parent", 0, 0, 0);
    const std::uint64_t default_action[4] = {};
    syscall(SYS_rt_sigaction, SIGCHLD, default_action, nullptr, sizeof(KernelSignalSet));
    // From here on the caller runs again, and its thread-local storage, which is also ours, may go.
    // So no call may fail and set errno, and no return may check the stack's canary.
    spawn.busy.store(0);
    syscall(SYS_futex, &spawn.busy, FUTEX_WAKE, 1, nullptr, nullptr, 0);
    syscall(SYS_wait4, watcher, nullptr, __WALL, nullptr);
    syscall(SYS_exit, 0);
  }
  return 0;
}

// A container's first process, or a subreaper, would get an orphaned watcher as an ordinary child,
// and a loop over wait() would never end. There the go-between stays, as the watcher's parent.
bool adopts_orphans() {
  int subreaper = 0;
  syscall(SYS_prctl, PR_GET_CHILD_SUBREAPER, &subreaper, 0, 0, 0);
  return subreaper != 0 || syscall(SYS_getpid) == 1;
}

void run_go_between(Spawn& spawn) {
  // None of the program's handlers may run in a clone.
  KernelSignalSet program_mask = 0;
  set_signal_mask(~KernelSignalSet{0}, &program_mask);
  const int flags = CLONE_VM | (spawn.go_between_stays ? CLONE_CHILD_CLEARTID : CLONE_VFORK);
  spawn.busy.store(spawn.go_between_stays ? 1 : 0);
  const pid_t child = clone_process(go_between, std::end(spawn.go_between_stack), flags, &spawn,
                                    nullptr, nullptr, &spawn.busy);
  if (child > 0) {
    while (spawn.busy.load() != 0) {
      syscall(SYS_futex, &spawn.busy, FUTEX_WAIT, 1, nullptr, nullptr, 0);
    }
    if (!spawn.go_between_stays || spawn.result != SpawnResult::kStarted) {
      syscall(SYS_wait4, child, nullptr, __WALL, nullptr);
    }
  }
  set_signal_mask(program_mask, nullptr);
}

}  // namespace

bool has_stderr() {
  return syscall(SYS_fcntl, STDERR_FILENO, F_GETFD) == 0;
}

SpawnResult spawn_watcher(const JobAddress& job, const SocketName& name,
                          const char* gpuopt_program) {
  char** const variables = environ;
  std::size_t variable_count = 0;
  while (variables != nullptr && variables[variable_count] != nullptr) ++variable_count;

  const std::size_t bytes = sizeof(Spawn) + (variable_count + 1) * sizeof(char*);
  const long memory = syscall(SYS_mmap, nullptr, bytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0L);
  if (memory == -1) return SpawnResult::kFailed;

  Spawn& spawn = *reinterpret_cast<Spawn*>(memory);
  const char* const arguments[] = {gpuopt_program, "watch", "--", job.out, job.key, nullptr};
  std::ranges::copy(arguments, spawn.arguments);
  spawn.environment = reinterpret_cast<const char**>(&spawn + 1);
  std::copy_if(variables, variables + variable_count, spawn.environment, [](const char* entry) {
    return entry != nullptr && !std::string_view(entry).starts_with("LD_PRELOAD=");
  });
  spawn.name = &name;
  spawn.go_between_stays = adopts_orphans();
  spawn.result = SpawnResult::kFailed;
  run_go_between(spawn);

  const SpawnResult result = spawn.result;
  const bool stack_in_use = spawn.go_between_stays && result == SpawnResult::kStarted;
#ifdef __SANITIZE_ADDRESS__
  // Frames that ended in exec leave their marks, which the next mapping here would inherit.
  if (!stack_in_use) __asan_unpoison_memory_region(reinterpret_cast<void*>(memory), bytes);
#endif
  if (!stack_in_use) syscall(SYS_munmap, memory, bytes);
  return result;
}

}  // namespace gpuopt::protocol

// save_files SCENARIO: the ways of saving that a script cannot imitate.

#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string>

std::atomic<int> allocations;

#ifndef LEAVE_MALLOC_ALONE
extern "C" void* __libc_malloc(std::size_t bytes);

extern "C" void* malloc(std::size_t bytes) noexcept {
  ++allocations;
  return __libc_malloc(bytes);
}
#endif

namespace {

int begin_save(const char* path) {
  const int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  if (write(file, "state", 5) != 5) std::abort();
  return file;
}

void stdio() {
  FILE* file = std::fopen("model", "wb");
  std::fputs("state", file);
  std::fclose(file);
}

void ofstream() {
  std::ofstream("model", std::ios::binary) << "state";
}

void vfork_child() {
  const int file = begin_save("model");
  if (vfork() == 0) {
    close(begin_save("childs"));
    close(file);
    _exit(0);
  }
  wait(nullptr);
  unlink("childs");
  close(file);
}

void vfork_first() {
  if (vfork() == 0) {
    close(begin_save("childs"));
    _exit(0);
  }
  wait(nullptr);
  close(begin_save("model"));
}

char signal_stack[1 << 16];

// Says how much of the signal stack the process's first save takes, and what it allocates.
void signal_handler() {
  constexpr char kUntouched = 0x5a;
  std::ranges::fill(signal_stack, kUntouched);
  const stack_t stack{.ss_sp = signal_stack, .ss_flags = 0, .ss_size = sizeof signal_stack};
  sigaltstack(&stack, nullptr);
  static const char* handler_frame;
  struct sigaction action {};
  action.sa_flags = SA_ONSTACK;
  action.sa_handler = [](int) {
    handler_frame = static_cast<const char*>(__builtin_frame_address(0));
    close(begin_save("model.tmp"));
    rename("model.tmp", "model");
  };
  sigaction(SIGUSR1, &action, nullptr);
  const int before = allocations;
  raise(SIGUSR1);
  const int allocated = allocations - before;
  const char* deepest =
      std::ranges::find_if(signal_stack, [](char at) { return at != kUntouched; });
  std::printf("%td %d\n", handler_frame - deepest, allocated);
}

// Timer signals land anywhere, inside the hooks too.
void interrupted() {
  static std::atomic<bool> handled;
  std::signal(SIGALRM, [](int) {
    const int saved_errno = errno;
    close(open("handler", O_WRONLY | O_CREAT | O_EXCL, 0600));
    unlink("handler");
    handled = true;
    errno = saved_errno;
  });
  for (int save = 0; save < 500; ++save) {
    handled = false;
    ualarm(1 + save % 50, 0);
    close(open("model", O_WRONLY | O_CREAT | O_EXCL, 0600));
    unlink("model");
    // TSan delivers a signal only inside a call that it knows, and sched_yield is none.
    while (!handled) usleep(1);
  }
}

void* cancelled_in(void* call) {
  static int file;
  file = begin_save("model");
  const struct Cleanup {
    ~Cleanup() { std::printf("cleaned up, close gave %d\n", close(file)); }
  } cleanup;
  pthread_cancel(pthread_self());
  std::printf("rename gave %d\n", rename("model", "renamed"));
  if (call == nullptr) begin_save("never");
  close(file);
  return nullptr;
}

void cancellation() {
  for (void* call : {static_cast<void*>(nullptr), static_cast<void*>(signal_stack)}) {
    pthread_t thread;
    void* result = nullptr;
    pthread_create(&thread, nullptr, cancelled_in, call);
    pthread_join(thread, &result);
    std::printf("cancelled: %d\n", result == PTHREAD_CANCELED);
  }
}

void keeps_errno() {
  const auto show = [](const char* call, long result) {
    std::printf("%s: %ld, errno %d\n", call, std::min(result, 0L), errno);
    errno = EDOM;
  };
  errno = EDOM;
  const int file = open("model", O_WRONLY | O_CREAT, 0600);
  show("open", file);
  show("dup2", dup2(-1, file));
  show("rename", rename("model", "./renamed"));
  show("unlink", unlink("renamed"));
  show("close", close(file));
  show("close again", close(file));
  show("missing folder", open("missing/model", O_WRONLY | O_CREAT, 0600));
  show("missing file", rename("model", "renamed"));
  char text[] = "text";
  show("stream in memory", std::fclose(fmemopen(text, sizeof text, "r")));
}

// Between the two marks, a tracer sees the program's own system calls alone.
void reading() {
  const int file = begin_save("model");
  std::fclose(std::fopen("model", "r"));
  syscall(SYS_getppid);
  close(open("model", O_RDONLY));
  std::fclose(std::fopen("model", "r"));
  close(open("model", O_WRONLY | O_APPEND));
  syscall(SYS_getppid);
  close(file);
}

}  // namespace

int main(int count, char** arguments) {
  const std::map<std::string, void (*)()> scenarios = {{"stdio", stdio},
                                                       {"ofstream", ofstream},
                                                       {"vfork_child", vfork_child},
                                                       {"vfork_first", vfork_first},
                                                       {"signal_handler", signal_handler},
                                                       {"interrupted", interrupted},
                                                       {"cancellation", cancellation},
                                                       {"errno", keeps_errno},
                                                       {"reading", reading},
                                                       {"constructor", [] {}}};
  if (count != 2 || !scenarios.contains(arguments[1])) return 2;
  scenarios.at(arguments[1])();
}

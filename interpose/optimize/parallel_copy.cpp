#include "interpose/optimize/parallel_copy.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "interpose/loader/per_process.hpp"
#include "interpose/optimize/own_thread.hpp"

namespace gpuopt::optimize {
namespace {

constexpr int kMaxHelpers = 3;
constexpr std::size_t kPieceBytes = 256 << 10;

int helpers_allowed() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return 0;
  return std::min(CPU_COUNT(&cores) - 1, kMaxHelpers);
}

bool is_handled(int signal) {
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

// A program that handles its own page faults, as a garbage collector's write barrier does, must
// take them on its own thread: ours have signals blocked and lack its thread-local state.
void take_page_faults(std::byte* target, const std::byte* source, std::size_t bytes) {
  if (bytes == 0 || (!is_handled(SIGSEGV) && !is_handled(SIGBUS))) return;
  const auto page_bytes = static_cast<std::size_t>(getpagesize());
  for (std::size_t offset = 0; offset < bytes + page_bytes; offset += page_bytes) {
    const std::size_t at = std::min(offset, bytes - 1);
    *static_cast<volatile std::byte*>(target + at) = source[at];
  }
}

class Crew {
 public:
  void copy(Stores stores, std::byte* target, const std::byte* source, std::size_t bytes) {
    std::unique_lock lock(mutex_);
    if (in_use_) {
      lock.unlock();
      copy_with(stores, target, source, bytes);
      return;
    }
    in_use_ = true;
    stores_ = stores;
    target_ = target;
    source_ = source;
    unclaimed_ = unfinished_ = bytes;
    const int missing = helpers_ == 0 ? helpers_allowed() : 0;
    for (int started = 0; started < missing && start_own_thread(help, this); ++started) ++helpers_;
    has_work_.notify_all();
    copy_pieces(lock);
    // Spinning, since the last piece takes less time than a wake-up.
    while (unfinished_ != 0) {
      lock.unlock();
      sched_yield();
      lock.lock();
    }
    in_use_ = false;
  }

 private:
  static void* help(void* argument) {
    Crew& crew = *static_cast<Crew*>(argument);
    std::unique_lock lock(crew.mutex_);
    while (crew.has_work_.wait_for(lock, std::chrono::seconds(1),
                                   [&] { return crew.unclaimed_ != 0; })) {
      crew.copy_pieces(lock);
    }
    --crew.helpers_;
    return nullptr;
  }

  void copy_pieces(std::unique_lock<std::mutex>& lock) {
    while (unclaimed_ != 0) {
      const std::size_t bytes = std::min(unclaimed_, kPieceBytes);
      std::byte* target = std::exchange(target_, target_ + bytes);
      const std::byte* source = std::exchange(source_, source_ + bytes);
      unclaimed_ -= bytes;
      const Stores stores = stores_;
      lock.unlock();
      copy_with(stores, target, source, bytes);
      lock.lock();
      unfinished_ -= bytes;
    }
  }

  std::mutex mutex_;
  std::condition_variable has_work_;
  int helpers_ = 0;
  bool in_use_ = false;
  Stores stores_ = Stores::kCached;
  std::byte* target_ = nullptr;
  const std::byte* source_ = nullptr;
  std::size_t unclaimed_ = 0;
  std::size_t unfinished_ = 0;
};

}  // namespace

bool has_cores_for_parallel_copy() {
  return helpers_allowed() > 0;
}

void parallel_copy(Stores stores, void* target, const void* source, std::size_t bytes) {
  auto* to = static_cast<std::byte*>(target);
  const auto* from = static_cast<const std::byte*>(source);
  take_page_faults(to, from, bytes);
  loader::per_process<Crew>().copy(stores, to, from, bytes);
}

}  // namespace gpuopt::optimize

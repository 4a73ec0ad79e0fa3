#include "interpose/optimize/upkeep.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "interpose/loader/entry_point.hpp"
#include "interpose/loader/heap.hpp"
#include "interpose/loader/settings.hpp"
#include "interpose/optimize/debt.hpp"
#include "interpose/optimize/own_thread.hpp"
#include "interpose/record/call.hpp"
#include "interpose/record/log.hpp"

namespace gpuopt::optimize {
namespace {

constexpr std::uint64_t kMillisecond = 1'000'000;

struct Upkeep {
  std::atomic<MemoryHolder*> holders[4] = {};  // one for each API
  std::atomic<bool> has_thread = false;
  std::atomic<bool> took_on_memory = false;
  std::atomic<bool> stopped = false;
  std::atomic<bool> exiting = false;
  std::atomic<int> visits_under_way = 0;
};

void sleep_ns(std::uint64_t duration) {
  const timespec time{static_cast<time_t>(duration / 1'000'000'000),
                      static_cast<long>(duration % 1'000'000'000)};
  nanosleep(&time, nullptr);
}

bool visit_holders(Upkeep& upkeep, std::uint64_t idle_before_ns) {
  record::Thread* thread = record::Thread::current();
  if (thread == nullptr) return false;
  const record::OwnCalls own_calls(*thread);
  bool holds_memory = false;
  upkeep.visits_under_way.fetch_add(1);
  for (const std::atomic<MemoryHolder*>& slot : upkeep.holders) {
    MemoryHolder* holder = slot.load();
    if (holder != nullptr && !upkeep.exiting.load()) {
      holds_memory |= holder->release_idle(*thread, idle_before_ns);
    }
  }
  upkeep.visits_under_way.fetch_sub(1);
  return holds_memory;
}

// Ends once nothing is held, so that it never keeps alive a process whose own threads have ended.
void* release_as_time_passes(void* argument) {
  Upkeep& upkeep = *static_cast<Upkeep*>(argument);
  const std::uint64_t decay_ns = loader::settings().pool_decay_ns;
  while (true) {
    sleep_ns(std::clamp(decay_ns / 4, 10 * kMillisecond, 1000 * kMillisecond));
    upkeep.took_on_memory.store(false);
    const std::uint64_t now = record::now_ns();
    if (visit_holders(upkeep, now - std::min(now, decay_ns))) continue;
    upkeep.has_thread.store(false);
    if (!upkeep.took_on_memory.load() || upkeep.has_thread.exchange(true)) return nullptr;
  }
}

void note_exit() {
  Upkeep* upkeep = loader::existing<Upkeep>();
  if (upkeep == nullptr) return;
  if (Debt* debt = loader::existing<Debt>()) debt->pay();
  upkeep->exiting.store(true);
  for (int waited = 0; upkeep->visits_under_way.load() != 0 && waited < 2000; ++waited) {
    sleep_ns(kMillisecond);
  }
}

}  // namespace

void watch_for_idle_memory(MemoryHolder& holder) {
  auto& upkeep = loader::per_process<Upkeep>();
  for (std::atomic<MemoryHolder*>& slot : upkeep.holders) {
    MemoryHolder* held = slot.load(std::memory_order_relaxed);
    if (held == nullptr && slot.compare_exchange_strong(held, &holder)) break;
    if (held == &holder) break;
  }
  if (!upkeep.took_on_memory.load()) upkeep.took_on_memory.store(true);
  if (upkeep.has_thread.load() || upkeep.has_thread.exchange(true)) return;
  if (!start_own_thread(release_as_time_passes, &upkeep)) {
    stop_optimising("no thread could be started to give idle memory back");
  }
}

void release_memory_before_spawn() {
  Upkeep* upkeep = loader::existing<Upkeep>();
  if (upkeep == nullptr || !upkeep->has_thread.load()) return;
  // From a callback or a signal handler inside a hook, our locks or the driver's may be held.
  const record::Thread* thread = record::Thread::current();
  if (thread == nullptr || thread->call != nullptr || thread->in_own_call) return;
  visit_holders(*upkeep, UINT64_MAX);
}

void stop_at_exit() {
  loader::per_process<Upkeep>();
  std::atexit(note_exit);
}

void stop_optimising(std::string_view reason) {
  if (!loader::per_process<Upkeep>().stopped.exchange(true) &&
      protocol::optimises(loader::settings().mode)) {
    record::log(protocol::LogLevel::kWarning, {"pool and overlap have stopped: ", reason});
  }
}

bool is_optimising() {
  if (loader::heap_is_exhausted()) [[unlikely]]
    stop_optimising("the host is out of memory");
  if (loader::ran_out_of_wrappers.load(std::memory_order_relaxed)) [[unlikely]]
    stop_optimising("the program uses more copies of a GPU library than gpuopt can follow");
  const auto& upkeep = loader::per_process<Upkeep>();
  return !upkeep.stopped.load(std::memory_order_relaxed) &&
         !upkeep.exiting.load(std::memory_order_relaxed);
}

bool is_exiting() {
  return loader::per_process<Upkeep>().exiting.load(std::memory_order_relaxed);
}

}  // namespace gpuopt::optimize

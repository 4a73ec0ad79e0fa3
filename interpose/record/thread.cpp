#include "interpose/record/thread.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <cerrno>
#include <new>

#include "interpose/loader/errno_guard.hpp"

namespace gpuopt::record {
namespace {

constinit loader::ProcessSlot all_threads;
pthread_key_t exit_key;
bool has_exit_key = false;

// A hook that runs in a later destructor adopts a Thread again, and the C library calls this again.
void give_back(void* value) {
  auto* thread = static_cast<Thread*>(value);
  this_thread = nullptr;
  thread->call = nullptr;
  thread->gate.store(0);
  thread->taken.store(false, std::memory_order_release);
}

// Made early, because the C library stores only the first 32 keys without allocating.
__attribute__((constructor)) void create_exit_key() {
  has_exit_key = pthread_key_create(&exit_key, give_back) == 0;
}

Thread* reuse_ended_thread() {
  for (Thread* thread = Thread::first(); thread != nullptr; thread = thread->next) {
    if (!thread->taken.exchange(true, std::memory_order_acquire)) return thread;
  }
  return nullptr;
}

Thread* create_thread(Session& session) {
  void* memory =
      mmap(nullptr, sizeof(Thread), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  auto* thread = new (memory) Thread(session, session.take_lane());
  void* head = all_threads.peek();
  do {
    thread->next = static_cast<Thread*>(head);
  } while (!all_threads.get().compare_exchange_weak(head, thread));
  return thread;
}

}  // namespace

Thread* Thread::first() {
  return static_cast<Thread*>(all_threads.peek());
}

Thread* Thread::adopt() {
  const loader::ErrnoGuard errno_guard;
  Session* session = Session::start();
  if (session == nullptr) return nullptr;
  // Starting may have logged, and so adopted one already.
  if (this_thread != nullptr && &this_thread->session == session) return this_thread;
  Thread* thread = reuse_ended_thread();
  if (thread == nullptr) thread = create_thread(*session);
  if (thread != nullptr) thread->errno_place = &errno;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  this_thread = thread;
  if (has_exit_key) pthread_setspecific(exit_key, this_thread);
  return this_thread;
}

}  // namespace gpuopt::record

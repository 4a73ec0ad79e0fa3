#pragma once

// State that a forked child must not inherit: locks, caches, the recording. It hangs from a page
// that the kernel wipes on fork, even on a raw clone, so a child starts afresh and no hook asks for
// its pid. Such state is never destroyed, because hooks stay usable to the last instruction of
// exit.

#include <atomic>
#include <cstddef>

namespace gpuopt::loader {

// A pointer that reads null in a forked child. Declare it constinit, at namespace scope.
class ProcessSlot {
 public:
  // Async-signal-safe, and allocates nothing from the heap.
  std::atomic<void*>& get() {
    std::atomic<void*>* cell = cell_.load(std::memory_order_acquire);
    return cell != nullptr ? *cell : assign_cell();
  }

  void* peek() const {
    const std::atomic<void*>* cell = cell_.load(std::memory_order_acquire);
    return cell != nullptr ? cell->load(std::memory_order_acquire) : nullptr;
  }

 private:
  std::atomic<void*>& assign_cell();

  std::atomic<std::atomic<void*>*> cell_ = nullptr;
};

template <typename T>
inline constinit ProcessSlot slot_of;

// This process's T, if it has made one.
template <typename T>
[[gnu::always_inline]] inline T* existing() {
  return static_cast<T*>(slot_of<T>.peek());
}

// Racing threads may each construct one, so the constructor has no side effects.
template <typename T>
[[gnu::noinline]] T& make_per_process() {
  T* fresh = new T();
  void* winner = nullptr;
  if (slot_of<T>.get().compare_exchange_strong(winner, fresh)) return *fresh;
  delete fresh;
  return *static_cast<T*>(winner);
}

// This process's T.
template <typename T>
[[gnu::always_inline]] inline T& per_process() {
  T* made = existing<T>();
  return made != nullptr ? *made : make_per_process<T>();
}

}  // namespace gpuopt::loader

#pragma once

// One vendor function that gpuopt wraps. A program reaches it in one of two ways:
//
//  - Linked: the loader binds the program to an export of ours, which must find the definition that
//    this caller would have been bound to.
//  - By pointer, from dlsym or a vendor's resolver: we hand out a wrapper that is tied to the very
//    function that the look-up returned.

#include <atomic>
#include <cstdint>
#include <span>

#include "interpose/loader/modules.hpp"

namespace gpuopt::loader {

// Export 0 serves callers that name no symbol version; the others serve one version each.
inline constexpr int kMaxExports = 3;

// How many copies of a library can be reached by pointer at once. More are passed on unwrapped.
inline constexpr int kWrapperSlots = 3;

struct BoundCaller {
  AddressRange callers;
  void* target;
  std::atomic<BoundCaller*> next;
};

// It starts without a pointer, so that no process has to relocate the table, and so copy its pages.
struct alignas(8) EntryPoint {
  char symbol[112];  // a few of HIP's are mangled
  char name[56];     // as programs write it
  char versions[kMaxExports][16];

  std::atomic<BoundCaller*> bound[kMaxExports] = {};
  std::atomic<void*> wrapped[kWrapperSlots] = {};

  // What export number index forwards to for this caller; null when nothing defines the symbol.
  void* target_for(int index, const void* caller) {
    for (const BoundCaller* known = bound[index].load(std::memory_order_acquire); known != nullptr;
         known = known->next.load(std::memory_order_acquire)) {
      if (known->callers.contains(caller)) return known->target;
    }
    return bind(index, caller);
  }

  // A wrapper that forwards to target, or target itself when no slot is left.
  void* wrap(void* target);

  std::uint16_t id() const;

 private:
  void* bind(int index, const void* caller);
};

struct Wrappers {
  const EntryPoint* entry;
  void* (*in_slot)(int slot);
};

}  // namespace gpuopt::loader

extern "C" {
// The linker gathers the rows of every table of calls between these two.
__attribute__((visibility("hidden"),
               weak)) extern gpuopt::loader::EntryPoint __start_gpuopt_calls[],
    __stop_gpuopt_calls[];
__attribute__((visibility("hidden"),
               weak)) extern gpuopt::loader::Wrappers __start_gpuopt_wrappers[],
    __stop_gpuopt_wrappers[];
}

namespace gpuopt::loader {

inline std::span<EntryPoint> entry_points() {
  return {&__start_gpuopt_calls[0], &__stop_gpuopt_calls[0]};
}

inline std::uint16_t EntryPoint::id() const {
  return static_cast<std::uint16_t>(this - __start_gpuopt_calls);
}

EntryPoint* find_entry_point(const char* symbol);

// What the module at range looks up is not the program's, and is not wrapped: CUPTI finds the
// driver that way.
void leave_lookups_alone(AddressRange range);
bool are_lookups_left_alone(const void* caller);

// True once wrap has had to hand back a target, whose calls go unseen.
inline constinit std::atomic<bool> ran_out_of_wrappers = false;

// The function that one of our wrappers forwards to; null for any other address.
void* wrapped_by(const void* wrapper);

// Forgets callers and targets that are no longer loaded: their addresses will be used again.
void forget_unloaded_bindings();

}  // namespace gpuopt::loader

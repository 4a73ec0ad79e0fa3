// This library's private operator new. It cannot throw, so it falls back on a reserve.

#include "interpose/loader/heap.hpp"

#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

// Present in a program built with a leak checker. That does not search the pages from which our
// state hangs, and would fail the program for it.
extern "C" __attribute__((weak, visibility("default"))) void __lsan_ignore_object(void* block);

namespace gpuopt::loader {
namespace {

// Untouched until it is needed, so it costs address space only.
alignas(std::max_align_t) std::byte reserve[4 << 20];

void* allocate(std::size_t bytes) {
  if (void* block = std::malloc(bytes)) {
    if (__lsan_ignore_object != nullptr) __lsan_ignore_object(block);
    return block;
  }
  constexpr std::size_t kMask = alignof(std::max_align_t) - 1;
  const std::size_t offset = reserve_used.fetch_add((bytes + kMask) & ~kMask);
  if (offset + bytes > sizeof reserve) std::abort();
  return reserve + offset;
}

void release(void* block) {
  if (block < reserve || block >= reserve + sizeof reserve) std::free(block);
}

}  // namespace

}  // namespace gpuopt::loader

void* operator new(std::size_t bytes) {
  return gpuopt::loader::allocate(bytes);
}

void operator delete(void* block) noexcept {
  gpuopt::loader::release(block);
}

void operator delete(void* block, std::size_t) noexcept {
  gpuopt::loader::release(block);
}

// Nothing here throws. Without these, the C++ runtime would bring its own, which take 72 kB from
// the heap of every process as it starts.
extern "C" {
void* __cxa_allocate_exception(std::size_t) noexcept {
  std::abort();
}
void* __cxa_allocate_dependent_exception() noexcept {
  std::abort();
}
void __cxa_free_exception(void*) noexcept {}
void __cxa_free_dependent_exception(void*) noexcept {}
}

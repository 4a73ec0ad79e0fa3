#include "tests/unit/in_process/stack_shapes.hpp"

#include <alloca.h>

namespace {

using Steps = std::span<const StackStep>;

// Leaves the memory as earlier calls did, with their return addresses in it.
void keep(const void* memory) {
  asm volatile("" : : "r"(memory) : "memory");
}

template <int kTwin>
[[gnu::noinline]] void fixed(Steps steps, void (*leaf)()) {
  char local[48];
  call_through(steps.subspan(1), leaf);
  keep(local + kTwin);
}

template <int kTwin>
[[gnu::noinline]] void growing(Steps steps, void (*leaf)()) {
  auto* memory = static_cast<char*>(alloca(steps[0].bytes));
  call_through(steps.subspan(1), leaf);
  keep(memory + kTwin);
}

[[gnu::noinline]] void realigned(Steps steps, void (*leaf)()) {
  alignas(64) char local[64];
  call_through(steps.subspan(1), leaf);
  keep(local);
}

[[gnu::noinline]] void realigned_and_growing(Steps steps, void (*leaf)()) {
  alignas(64) char local[64];
  void* memory = alloca(steps[0].bytes);
  call_through(steps.subspan(1), leaf);
  keep(local);
  keep(memory);
}

}  // namespace

void call_through(Steps steps, void (*leaf)()) {
  constexpr decltype(&call_through) kShapes[kStackShapes] = {
      fixed<0>, fixed<1>, growing<0>, growing<1>, realigned, realigned_and_growing};
  steps.empty() ? leaf() : kShapes[steps[0].shape](steps, leaf);
}

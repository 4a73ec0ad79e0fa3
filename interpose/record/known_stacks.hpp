#pragma once

// Recognises a call stack without unwinding it. A stack is remembered as every word that unwinding
// read: each return address, and the frame pointers that led to them. If they all hold the same
// values again, unwinding would go the same way. They are compared innermost first, so that each is
// known to lie in the live stack before it is read.

#include <cstdint>
#include <span>
#include <vector>

#include "interpose/loader/modules.hpp"
#include "interpose/record/flat_map.hpp"

namespace gpuopt::record {

class KnownStacks {
 public:
  // frame is the __builtin_frame_address(0) of one function, which calls both and is not inlined.
  // 0 for a stack that is not known.
  std::uint64_t find(const void* frame);

  // Takes some tens of microseconds. Does nothing unless it finds the same return addresses outside
  // `hidden`, and can tell for certain where they lie. Takes the loader's lock; changes errno.
  void learn(const void* frame, std::uint64_t key, std::span<void* const> addresses,
             loader::AddressRange hidden);

  struct Word {
    const std::uintptr_t* place;
    std::uintptr_t value;
  };

 private:
  struct Stack {
    std::uint64_t key = 0;
    std::vector<Word> words;
  };

  FlatMap<std::uintptr_t, std::vector<Stack>> by_frame_;
  std::size_t learned_ = 0;
};

}  // namespace gpuopt::record

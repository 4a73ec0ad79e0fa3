#include "interpose/record/known_stacks.hpp"

#include <unwind.h>

#include <algorithm>
#include <optional>

#include "interpose/loader/readable.hpp"
#include "interpose/protocol/records.hpp"

namespace gpuopt::record {
namespace {

using Word = KnownStacks::Word;

#if defined(__x86_64__)
constexpr bool kKnowsFrameLayout = true;
#else
constexpr bool kKnowsFrameLayout = false;
#endif

constexpr int kFramePointerRegister = 6;
constexpr std::uintptr_t kWordBytes = sizeof(std::uintptr_t);
// A saved frame pointer and a return address.
constexpr std::uintptr_t kLinkBytes = 2 * kWordBytes;
// A longer step leads to another stack.
constexpr std::uintptr_t kLargestFrameBytes = 1 << 20;
constexpr std::uintptr_t kPageBytes = 4096;
constexpr std::size_t kMostAtOneDepth = 32;
constexpr std::size_t kMostStacks = 1024;

// A function at the moment of its call to the next.
struct Frame {
  std::uintptr_t address;
  std::uintptr_t stack_pointer;
  std::uintptr_t frame_pointer;
};

// Other functions' frames are read, which a sanitizer would take for a fault.
__attribute__((no_sanitize("address", "thread"))) std::uintptr_t value_at(
    const std::uintptr_t* place) {
  return *place;
}

Word word_at(std::uintptr_t address) {
  const auto* place = reinterpret_cast<const std::uintptr_t*>(address);
  return {place, value_at(place)};
}

bool are_unchanged(const std::vector<Word>& words) {
#pragma GCC unroll 8
  for (const Word& word : words) {
    if (value_at(word.place) != word.value) return false;
  }
  return true;
}

// From the function that owns `frame`, up to the last address that a site can hold.
std::vector<Frame> frames_from(std::uintptr_t frame, loader::AddressRange hidden) {
  struct Walk {
    loader::AddressRange hidden;
    std::vector<Frame> frames;
    std::size_t shown = 0;
  } walk{hidden, {{0, frame, frame}}};
  walk.frames.reserve(std::size_t{2} * protocol::kMaxFrames);
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* data) {
        auto& [own, frames, shown] = *static_cast<Walk*>(data);
        const std::uintptr_t address = _Unwind_GetIP(context);
        if (address == 0 || shown == protocol::kMaxFrames || frames.size() == frames.capacity())
          return _URC_END_OF_STACK;
        if (frames.size() == 1 && _Unwind_GetCFA(context) <= frames[0].stack_pointer)
          return _URC_NO_REASON;
        frames.push_back(
            {address, _Unwind_GetCFA(context), _Unwind_GetGR(context, kFramePointerRegister)});
        shown += own.contains(address) ? 0 : 1;
        return _URC_NO_REASON;
      },
      &walk);
  return std::move(walk.frames);
}

// Some callee has saved the last frame's pointer. Where that is not certain, every copy counts.
// False when the search leaves one stack for another, with a guard page between them.
bool add_frame_pointer(std::span<const Frame> frames, std::vector<Word>& words) {
  const Frame& last = frames.back();
  auto callee = frames.end() - 2;
  if (callee->frame_pointer + kLinkBytes == last.stack_pointer &&
      word_at(callee->frame_pointer).value == last.frame_pointer) {
    words.push_back(word_at(callee->frame_pointer));
    return true;
  }
  while (callee != frames.begin() && callee->frame_pointer == last.frame_pointer) --callee;
  for (std::uintptr_t at = callee->stack_pointer; at < last.stack_pointer; at += kWordBytes) {
    if (at % kPageBytes == 0 && !loader::is_readable(at)) return false;
    if (word_at(at).value == last.frame_pointer) words.push_back(word_at(at));
  }
  return true;
}

std::optional<std::vector<Word>> words_that_fix(std::span<const Frame> frames) {
  std::vector<Word> words;
  for (std::size_t index = 1; index < frames.size(); ++index) {
    const Frame& callee = frames[index - 1];
    const Frame& frame = frames[index];
    const std::uintptr_t bytes = frame.stack_pointer - callee.stack_pointer;
    if (bytes == 0 || bytes > kLargestFrameBytes || bytes % kWordBytes != 0) return std::nullopt;
    // Only a function with a frame pointer can change its size, as alloca does.
    if (index > 1 && callee.frame_pointer - callee.stack_pointer <= bytes) {
      // A copy of the return address marks a realigned frame, whose end the pointer does not fix.
      if (callee.frame_pointer + kLinkBytes < frame.stack_pointer &&
          callee.frame_pointer % kWordBytes == 0 &&
          word_at(callee.frame_pointer + kWordBytes).value == frame.address) {
        return std::nullopt;
      }
      if (!add_frame_pointer(frames.first(index), words)) return std::nullopt;
    }
    words.push_back(word_at(frame.stack_pointer - kWordBytes));
    if (words.back().value != frame.address) return std::nullopt;  // a signal came here
  }
  return words;
}

}  // namespace

std::uint64_t KnownStacks::find(const void* frame) {
  const std::vector<Stack>* stacks = by_frame_.find(reinterpret_cast<std::uintptr_t>(frame));
  if (stacks == nullptr) return 0;
  for (const Stack& stack : *stacks) {
    if (are_unchanged(stack.words)) return stack.key;
  }
  return 0;
}

void KnownStacks::learn(const void* frame, std::uint64_t key, std::span<void* const> addresses,
                        loader::AddressRange hidden) {
  if (!kKnowsFrameLayout || addresses.empty()) return;
  // The compiler's unwinder reads the code at a return address for which it has no table.
  for (const void* address : addresses) {
    if (!loader::is_readable(reinterpret_cast<std::uintptr_t>(address))) return;
  }
  const std::vector<Frame> frames = frames_from(reinterpret_cast<std::uintptr_t>(frame), hidden);
  std::vector<void*> found;
  for (const Frame& one : std::span(frames).subspan(1)) {
    if (!hidden.contains(one.address)) found.push_back(reinterpret_cast<void*>(one.address));
  }
  if (!std::ranges::equal(found, addresses)) return;
  std::optional<std::vector<Word>> words = words_that_fix(frames);
  if (!words) return;
  if (++learned_ % kMostStacks == 0) by_frame_ = {};
  std::vector<Stack>& stacks = by_frame_[reinterpret_cast<std::uintptr_t>(frame)];
  if (stacks.size() == kMostAtOneDepth) stacks.erase(stacks.begin());
  stacks.push_back({key, std::move(*words)});
}

}  // namespace gpuopt::record

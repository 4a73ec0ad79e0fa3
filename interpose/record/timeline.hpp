#pragma once

// Emits the marks and addresses of protocol/timeline_records.hpp. With --timing off, none.

#include <cstddef>
#include <cstdint>

#include "interpose/loader/settings.hpp"
#include "interpose/protocol/timeline_records.hpp"
#include "interpose/record/call.hpp"

namespace gpuopt::record {

using protocol::MarkKind;

inline bool keeps_timeline() {
  return loader::settings().timing != protocol::Timing::kOff;
}

struct Mark {
  MarkKind kind;
  std::uint8_t device = protocol::kUnknownDevice;
  std::uint64_t stream = 0;
  std::uint64_t object = 0;
  std::uint64_t bytes = 0;
};

void mark(Call& call, const Mark& what);

inline void mark_escaped(Call& call, std::uint64_t address) {
  mark(call, {.kind = MarkKind::kEscaped, .object = address});
}

// The mark's bytes is 1 when the work had ended. A loop that only polls leaves one of each.
void mark_polled(Call& call, std::uint8_t device, std::uint64_t stream, std::uint64_t event,
                 bool has_ended);

// Widens the range of words that could be an address in a block.
void note_block(std::uint64_t address, std::uint64_t bytes);

// Whether an upload is small, and aligned as a table of pointers or a structure with one would be.
inline bool may_store_addresses(std::uint64_t source, std::uint64_t bytes) {
  return bytes != 0 && bytes <= 4096 && (source | bytes) % sizeof(std::uint64_t) == 0;
}
// Marks as escaped each word of such an upload that could be an address in a block.
void mark_stored_addresses(Call& call, std::uint64_t source, std::uint64_t bytes);

// The blocks that one launch is given.
class LaunchAddresses {
 public:
  void add(std::uint64_t word) {
    if (count_ < protocol::kMaxLaunchAddresses) words_[count_] = word;
    ++count_;
  }
  // Adds the words of a parameter that could be an address in a block.
  void scan(const void* parameter, std::size_t bytes);
  // Call just before Call::launched. With too many words, it does nothing.
  void emit(Call& call) const;

 private:
  std::uint32_t count_ = 0;
  std::uint64_t words_[protocol::kMaxLaunchAddresses];
};

}  // namespace gpuopt::record

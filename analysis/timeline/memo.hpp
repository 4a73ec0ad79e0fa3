#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <utility>

namespace gpuopt::timeline {

// Recent answers of a look-up that a program's loop repeats for every call. Keys that share a slot
// push each other out, which costs only the look-up.
template <typename Value, std::size_t kSlots>
class Memo {
 public:
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  template <typename LookUp>
  Value get(const Key& key, LookUp look_up) {
    static_assert(kSlots > 1 && std::has_single_bit(kSlots));
    constexpr std::uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;
    const std::uint64_t hash = (key.first * kGoldenRatio + key.second) * kGoldenRatio;
    Slot& slot = slots_[hash >> (64 - std::countr_zero(kSlots))];
    if (slot.era != era_ || slot.key != key) [[unlikely]]
      slot = {key, era_, look_up()};
    return slot.value;
  }

  // Call when any answer may have changed.
  void forget() { ++era_; }

 private:
  struct Slot {
    Key key;
    std::uint64_t era = 0;
    Value value{};
  };

  std::array<Slot, kSlots> slots_{};
  std::uint64_t era_ = 1;
};

}  // namespace gpuopt::timeline

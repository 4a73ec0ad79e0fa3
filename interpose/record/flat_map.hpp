#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

namespace gpuopt::record {

// A hash table for the hot path: one array, at most half full, and no division. Adding or erasing
// an entry moves others.
template <typename Key, typename Value, typename Hash = std::identity>
class FlatMap {
 public:
  Value* find(const Key& key) {
    if (size_ == 0) return nullptr;
    Slot& slot = slot_for(key);
    return slot.is_used ? &slot.value : nullptr;
  }

  Value& operator[](const Key& key) {
    if (Value* known = find(key)) return *known;
    if (2 * (size_ + 1) > slots_.size()) rebuild(slots_.empty() ? 16 : 2 * slots_.size());
    ++size_;
    return (slot_for(key) = {key, true, {}}).value;
  }

  void erase(const Key& key) {
    if (find(key) == nullptr) return;
    // Later entries of the same run move up, so that no search stops at the hole.
    auto hole = static_cast<std::size_t>(&slot_for(key) - slots_.data());
    for (std::size_t at = (hole + 1) & mask_; slots_[at].is_used; at = (at + 1) & mask_) {
      if (((at - home_of(slots_[at].key)) & mask_) >= ((at - hole) & mask_))
        slots_[std::exchange(hole, at)] = std::move(slots_[at]);
    }
    slots_[hole] = {};
    --size_;
  }

  template <typename Predicate>
  void erase_if(Predicate predicate) {
    for (Slot& slot : slots_) {
      if (!slot.is_used || !predicate(slot.value)) continue;
      slot.is_used = false;
      --size_;
    }
    if (!slots_.empty()) rebuild(slots_.size());
  }

  template <typename Visit>
  void for_each(Visit visit) {
    for (Slot& slot : slots_) {
      if (slot.is_used) visit(slot.value);
    }
  }

  template <typename Predicate>
  bool any_of(Predicate predicate) const {
    for (const Slot& slot : slots_) {
      if (slot.is_used && predicate(slot.value)) return true;
    }
    return false;
  }

  std::size_t size() const { return size_; }

 private:
  struct Slot {
    Key key{};
    bool is_used = false;
    Value value{};
  };

  std::size_t home_of(const Key& key) const {
    constexpr std::uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;
    // Addresses come in strides that one multiplication would leave in clusters.
    const std::uint64_t spread = Hash()(key) * kGoldenRatio;
    return (spread ^ spread >> 32) * kGoldenRatio >> shift_;
  }

  Slot& slot_for(const Key& key) {
    std::size_t at = home_of(key);
    while (slots_[at].is_used && slots_[at].key != key) at = (at + 1) & mask_;
    return slots_[at];
  }

  [[gnu::noinline]] void rebuild(std::size_t count) {
    std::vector<Slot> before = std::exchange(slots_, std::vector<Slot>(count));
    mask_ = count - 1;
    shift_ = std::countl_zero(std::uint64_t{mask_});
    for (Slot& slot : before) {
      if (!slot.is_used) continue;
      Slot& place = slot_for(slot.key);
      place = std::move(slot);
    }
  }

  std::vector<Slot> slots_;
  std::size_t size_ = 0;
  std::size_t mask_ = 0;
  int shift_ = 0;
};

}  // namespace gpuopt::record

#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "interpose/api/gpu/arguments.hpp"
#include "interpose/record/flat_map.hpp"

namespace gpuopt::gpu {

// What we know of each live handle of one kind. The driver reuses handles, so set overwrites.
template <typename Value>
class HandleMap {
 public:
  void set(Address handle, const Value& value) {
    const std::lock_guard lock(mutex_);
    ++version_;
    values_.insert_or_assign(handle, value);
  }

  [[gnu::noinline]] std::optional<Value> find(Address handle) {
    const std::lock_guard lock(mutex_);
    const auto found = values_.find(handle);
    return found != values_.end() ? std::optional(found->second) : std::nullopt;
  }

  // One thread's copy of the answers that it has had.
  struct Recent {
    const HandleMap* map = nullptr;
    std::uint64_t version = 0;
    record::FlatMap<Address, std::optional<Value>> answers;
  };

  // Takes no lock while nothing changes.
  std::optional<Value> find(Address handle, Recent& recent) {
    const std::uint64_t version = version_.load();
    if (recent.map != this || recent.version != version) recent = {this, version, {}};
    if (const auto* known = recent.answers.find(handle)) return *known;
    return recent.answers[handle] = find(handle);
  }

  // Call before the driver destroys the handle: afterwards another thread may be given it.
  std::optional<Value> remove(Address handle) {
    const std::lock_guard lock(mutex_);
    ++version_;
    const auto node = values_.extract(handle);
    return node ? std::optional(node.mapped()) : std::nullopt;
  }

  template <typename Predicate>
  void remove_if(Predicate predicate) {
    const std::lock_guard lock(mutex_);
    ++version_;
    std::erase_if(values_, [&](const auto& entry) { return predicate(entry.second); });
  }

 private:
  std::mutex mutex_;
  std::atomic<std::uint64_t> version_ = 0;
  std::unordered_map<Address, Value> values_;
};

}  // namespace gpuopt::gpu

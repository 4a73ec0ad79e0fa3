#pragma once

#include <cstdint>

#include "interpose/loader/modules.hpp"
#include "interpose/record/flat_map.hpp"
#include "interpose/record/known_stacks.hpp"
#include "interpose/record/lane.hpp"
#include "interpose/record/one_in.hpp"

namespace gpuopt::record {

// Remembers which definitions one lane already carries. Forgetting one only repeats it.
class SiteCache {
 public:
  // Finds the stack, and defines the site and its modules in lane if they are new there.
  // 0 when the definition did not fit.
  [[gnu::noinline]] std::uint64_t capture(Lane& lane);

  // Unwinding costs a good share of a launch, so frequent calls are sampled: each of the first few
  // of a kind, then a few in a hundred.
  bool is_sampled(std::uint64_t kind) {
    constexpr std::uint8_t kAlwaysSampled = 32;
    std::uint8_t& seen = calls_seen_[kind % kKeys];
    if (seen == kAlwaysSampled) return later_calls_.picks();
    ++seen;
    return true;
  }

  // False when the definition did not fit.
  [[gnu::noinline]] bool define_kernel(Lane& lane, std::uint64_t key, const char* name);

 private:
  static constexpr std::size_t kKeys = 2048;
  static constexpr std::size_t kModules = 64;

  [[gnu::noinline]] std::uint64_t unwind_and_define(Lane& lane, const void* own_frame);
  bool define_module_of(Lane& lane, const void* address);

  std::uint64_t epoch_ = 0;
  std::uint64_t defined_[kKeys] = {};
  std::uint8_t unwinds_[kKeys] = {};
  KnownStacks known_;
  FlatMap<std::uint64_t, bool> kernels_;
  std::uint8_t calls_seen_[kKeys] = {};
  OneIn<64> later_calls_;
  loader::AddressRange modules_[kModules];
  std::size_t modules_defined_ = 0;
};

// Call after a library was unloaded: other code may come to lie at its addresses.
void forget_unloaded_modules();

}  // namespace gpuopt::record

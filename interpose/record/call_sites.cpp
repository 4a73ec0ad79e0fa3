#include "interpose/record/call_sites.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <mutex>
#include <vector>

#include "interpose/loader/fork_barrier.hpp"
#include "interpose/loader/per_process.hpp"
#include "interpose/record/unwinder.hpp"

namespace gpuopt::record {
namespace {

using protocol::RecordType;

// Seeds the keys, so that a site in a newly loaded library never gets the key of an unloaded one.
std::atomic<std::uint64_t> module_epoch;

// The start of each module that has appeared in a stack.
struct SeenModules {
  std::mutex mutex;
  std::vector<std::uintptr_t> starts;
};

void note_seen(std::uintptr_t start) {
  auto& seen = loader::per_process<SeenModules>();
  const std::lock_guard lock(seen.mutex);
  if (std::ranges::find(seen.starts, start) == seen.starts.end()) seen.starts.push_back(start);
}

bool append_module(Lane& lane, const loader::Module& module) {
  protocol::ModuleRecord record{};
  record.load_bias = module.load_bias;
  record.begin = module.range.begin;
  record.end = module.range.end;
  const std::span<const std::uint8_t> build_id = module.build_id();
  record.build_id_bytes = std::min(build_id.size(), sizeof record.build_id);
  std::copy_n(build_id.begin(), record.build_id_bytes, record.build_id);
  char mapped[PATH_MAX];
  const bool use_mapped = module.name[0] != '/' &&
                          loader::mapped_file_path(reinterpret_cast<void*>(record.begin), mapped);
  return lane.append(RecordType::kModule, record, {with_nul(use_mapped ? mapped : module.name)});
}

}  // namespace

std::uint64_t SiteCache::capture(Lane& lane) {
  if (const std::uint64_t epoch = module_epoch.load(std::memory_order_relaxed); epoch != epoch_) {
    epoch_ = epoch;
    modules_defined_ = 0;
    known_ = {};
  }
  std::uint64_t key = known_.find(__builtin_frame_address(0));
  if (key == 0) key = unwind_and_define(lane, __builtin_frame_address(0));
  asm volatile("");  // keeps that call from taking over this frame
  return key;
}

std::uint64_t SiteCache::unwind_and_define(Lane& lane, const void* own_frame) {
  // So many that learning adds little to a stack that is never recognised.
  constexpr int kUnwindsBeforeLearning = 64;
  constexpr std::size_t kRoomForOwnFrames = 12;
  void* frames[protocol::kMaxFrames + kRoomForOwnFrames];
  void** end = frames + unwind(frames);
  const loader::AddressRange own = loader::own_range();
  end = std::remove_if(frames, end, [&](const void* frame) { return own.contains(frame); });
  const std::span stack(frames, std::min<std::size_t>(end - frames, protocol::kMaxFrames));

  const std::uint64_t hash = XXH3_64bits_withSeed(stack.data(), stack.size_bytes(), epoch_);
  const std::uint64_t key = std::max<std::uint64_t>(hash, 1);
  std::uint64_t& defined = defined_[key % kKeys];
  if (defined == key) {
    if (++unwinds_[key % kKeys] % kUnwindsBeforeLearning == 0) {
      const loader::ForkBarrier fork_barrier;
      known_.learn(own_frame, key, stack, own);
    }
    return key;
  }

  for (const void* frame : stack) {
    if (!define_module_of(lane, frame)) return 0;
  }
  const protocol::SiteRecord record{{}, static_cast<std::uint32_t>(stack.size()), key};
  const std::string_view addresses(reinterpret_cast<const char*>(stack.data()), stack.size_bytes());
  if (!lane.append(RecordType::kSite, record, {addresses})) return 0;
  return defined = key;
}

bool SiteCache::define_module_of(Lane& lane, const void* address) {
  for (const loader::AddressRange& range :
       std::span(modules_, std::min(modules_defined_, kModules))) {
    if (range.contains(address)) return true;
  }
  const std::optional<loader::Module> module = loader::module_containing(address);
  if (!module) return true;  // generated code
  note_seen(module->range.begin);
  if (!append_module(lane, *module)) return false;
  modules_[modules_defined_++ % kModules] = module->range;
  return true;
}

bool SiteCache::define_kernel(Lane& lane, std::uint64_t key, const char* name) {
  constexpr std::size_t kMostKernels = 1 << 16;
  if (kernels_.find(key) != nullptr) return true;
  if (kernels_.size() == kMostKernels) kernels_ = {};
  constexpr std::size_t kLongestName = protocol::kMaxRecordBytes / 2;
  const protocol::KernelRecord record{{}, 0, key};
  const std::string_view text(name, strnlen(name, kLongestName));
  if (!lane.append(RecordType::kKernel, record, {text, with_nul("")})) return false;
  kernels_[key] = true;
  return true;
}

void forget_unloaded_modules() {
  auto* seen = loader::existing<SeenModules>();
  if (seen == nullptr) return;
  std::vector<std::uintptr_t> starts;
  {
    const std::lock_guard lock(seen->mutex);
    starts = seen->starts;
  }
  for (const std::uintptr_t start : starts) {
    if (loader::module_containing(reinterpret_cast<const void*>(start))) continue;
    distrust_cached_frames();
    module_epoch.fetch_add(1);
    const std::lock_guard lock(seen->mutex);
    std::erase(seen->starts, start);
  }
}

}  // namespace gpuopt::record

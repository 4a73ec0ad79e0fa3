#include "analysis/timeline/aggregator.hpp"

#include <algorithm>

#include "analysis/timeline/names.hpp"

namespace gpuopt::timeline {
namespace {

using protocol::CallRecord;
using protocol::Effect;
namespace call_flags = protocol::call_flags;

constexpr std::size_t kMaxModules = 4096;
// A stack's first use follows its definition at once, unless that record was lost.
constexpr std::size_t kMaxUnusedStacks = 1024;

Activity activity_of(const CallRecord& call) {
  return {1, call.end_ns - call.start_ns, call.start_ns, call.start_ns};
}

bool has(const CallRecord& call, std::uint16_t flag) {
  return (call.flags & flag) != 0;
}

void sample(SiteSamples& samples, std::uint32_t site) {
  if (site == kOverflow) {
    ++samples.other;
  } else if (site != kUnknown) {
    samples.add(site);
  }
}

std::string bounded_name(std::string_view name) {
  return valid_utf8(name.substr(0, kMaxNameBytes));
}

}  // namespace

void Aggregator::define_module(Module module) {
  auto next = modules_.upper_bound(module.begin);
  if (next != modules_.end() && *next->second == module) return;
  while (next != modules_.end() && next->second->begin < module.end) next = modules_.erase(next);
  if (modules_.size() == kMaxModules) return;
  const std::uint64_t end = module.end;
  modules_[end] = std::make_shared<const Module>(std::move(module));
}

void Aggregator::define_site(std::uint64_t key, std::span<const std::uint64_t> return_addresses) {
  const auto known = sites_.find(key);
  if (known != sites_.end() && known->second.has_stack) return;
  std::vector<StackFrame> frames;
  for (const std::uint64_t return_address : return_addresses) {
    // The return address itself may belong to the next line, or the next function.
    const std::uint64_t address = return_address - 1;
    const auto found = modules_.upper_bound(address);
    if (found != modules_.end() && found->second->begin <= address) {
      frames.push_back({found->second, address - found->second->load_bias});
    } else {
      frames.push_back({nullptr, address});
    }
  }
  if (unused_stacks_.size() == kMaxUnusedStacks) unused_stacks_.erase(unused_stacks_.begin());
  unused_stacks_[key] = std::move(frames);
}

void Aggregator::define_kernel(std::uint64_t key, const std::string& symbol) {
  if (key == 0 || kernels_.size() == kMaxKernels || kernels_.contains(key)) return;
  patterns_.kernels.push_back({bounded_name(symbol), bounded_name(demangle(symbol))});
  kernels_[key] = static_cast<std::uint32_t>(patterns_.kernels.size());
  recent_kernels_.forget();
}

std::uint32_t Aggregator::find_kernel(std::uint64_t key) const {
  const auto found = kernels_.find(key);
  if (found != kernels_.end()) return found->second;
  return key != 0 && kernels_.size() == kMaxKernels ? kOverflow : kUnknown;
}

Aggregator::SiteEntry* Aggregator::find_site(std::uint64_t key, std::size_t limit) {
  const auto found = sites_.find(key);
  if (found != sites_.end()) return &found->second;
  if (sites_.size() >= limit) return nullptr;
  patterns_.sites.emplace_back();
  return &(sites_[key] = {static_cast<std::uint32_t>(patterns_.sites.size()), false});
}

std::uint32_t Aggregator::use_site(const CallRecord& call, std::uint32_t kernel) {
  SiteEntry* site =
      find_site(call.site, call.effect == Effect::kAllocate ? kMaxSites : kMaxSampledSites);
  if (site != nullptr && site->has_stack) return site->number;
  auto definition = unused_stacks_.extract(call.site);
  if (site == nullptr) return kOverflow;
  if (definition) {
    site->has_stack = true;
    Stack stack{std::move(definition.mapped())};
    const std::vector<std::string>& names = process_.identity.call_names;
    if (call.call < names.size()) stack.call = names[call.call];
    if (kernel != kUnknown && kernel != kOverflow)
      stack.kernel = patterns_.kernels[kernel - 1].name;
    on_stack_(site->number, std::move(stack));
  }
  return site->number;
}

AllocationStats& Aggregator::allocations_at(std::uint32_t site, protocol::MemoryKind kind) {
  const std::uint64_t key = std::uint64_t{site} << 8U | static_cast<std::uint8_t>(kind);
  const auto [row, is_new] = allocation_rows_.try_emplace(key, patterns_.allocations.size());
  if (is_new) {
    AllocationStats& stats = patterns_.allocations.emplace_back();
    stats.site = site;
    stats.kind = kind;
  }
  return patterns_.allocations[row->second];
}

void Aggregator::add_allocation(const CallRecord& call, std::uint32_t site) {
  AllocationStats& stats = allocations_at(site, call.memory.kind);
  stats.calls.merge(activity_of(call));
  stats.bytes.add(call.memory.bytes);
  stats.sizes.add(call.memory.bytes);
  if (has(call, call_flags::kPooled)) ++stats.pool_hits;
}

// A free may be read before its allocation, which another thread's lane holds.
std::uint32_t Aggregator::add_free(const CallRecord& call) {
  if (call.memory.bytes == 0) return kUnknown;
  std::uint32_t site = kUnknown;
  if (call.memory.allocation_site != 0) {
    const SiteEntry* entry = find_site(call.memory.allocation_site, kMaxSites);
    site = entry != nullptr ? entry->number : kOverflow;
  }
  AllocationStats& stats = allocations_at(site, call.memory.kind);
  stats.lifetime_ns.add(minus_or_zero(call.start_ns, call.memory.allocated_ns));
  stats.freed_bytes += call.memory.bytes;
  stats.free_host_ns += call.end_ns - call.start_ns;
  return site;
}

void Aggregator::add_launch(const CallRecord& call, const CallNumbers& numbers) {
  const bool graph = has(call, call_flags::kGraph);
  std::uint32_t& row = launch_rows_[graph ? 1 : 0].at(numbers.kernel);
  if (row == 0) {
    patterns_.launches.emplace_back();
    row = static_cast<std::uint32_t>(patterns_.launches.size());
  }
  LaunchStats& stats = patterns_.launches[row - 1];
  stats.kernel = numbers.kernel;
  stats.graph = graph;
  stats.calls.merge(activity_of(call));
  if (!graph) {
    stats.shapes.add({std::to_array(call.launch.grid), std::to_array(call.launch.block),
                      call.launch.shared_bytes});
  }
  sample(stats.sites, numbers.site);
}

void Aggregator::add_copy(const CallRecord& call, std::uint32_t site) {
  std::vector<TransferStats>& all = patterns_.transfers;
  const auto found = std::find_if(all.begin(), all.end(), [&](const TransferStats& stats) {
    return stats.direction == call.transfer.direction;
  });
  TransferStats& stats = found != all.end() ? *found : all.emplace_back();
  stats.direction = call.transfer.direction;
  stats.calls.merge(activity_of(call));
  stats.bytes.add(call.transfer.bytes);
  if (has(call, call_flags::kBlocking)) ++stats.blocking;
  if (has(call, call_flags::kPageable)) ++stats.pageable;
  sample(stats.sites, site);
}

CallNumbers Aggregator::add_call(const CallRecord& call) {
  CallNumbers numbers;
  const Effect effect = has(call, call_flags::kFailed) ? Effect::kOther : call.effect;
  if (effect == Effect::kLaunch) {
    const std::uint64_t key = call.launch.kernel;
    numbers.kernel = recent_kernels_.get({0, key}, [&] { return find_kernel(key); });
  }
  if (call.site != 0) numbers.site = use_site(call, numbers.kernel);
  switch (effect) {
    case Effect::kAllocate:
      add_allocation(call, numbers.site);
      break;
    case Effect::kFree:
      numbers.allocation_site = add_free(call);
      break;
    case Effect::kLaunch:
      add_launch(call, numbers);
      break;
    case Effect::kCopy:
      add_copy(call, numbers.site);
      break;
    case Effect::kWait:
      patterns_.waits.merge(activity_of(call));
      sample(patterns_.wait_sites, numbers.site);
      break;
    default:
      break;
  }
  return numbers;
}

}  // namespace gpuopt::timeline

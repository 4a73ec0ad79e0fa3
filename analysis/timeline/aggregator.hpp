#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/timeline/by_number.hpp"
#include "analysis/timeline/job_model.hpp"
#include "analysis/timeline/memo.hpp"
#include "analysis/timeline/stack.hpp"

namespace gpuopt::timeline {

inline constexpr std::size_t kMaxSites = 4096;
// Sampled calls stop short of kMaxSites, so that they cannot crowd out later allocations.
inline constexpr std::size_t kMaxSampledSites = 2048;
inline constexpr std::size_t kMaxKernels = 4096;
inline constexpr std::size_t kMaxNameBytes = 2048;

// A call's site and kernel, by their numbers in the process's tables.
struct CallNumbers {
  std::uint32_t site = kUnknown;
  std::uint32_t allocation_site = kUnknown;  // of a free
  std::uint32_t kernel = kUnknown;
};

// Adds one process's records up into its Patterns.
class Aggregator {
 public:
  // Called once for each site, when it is first used. Its entry stays empty until someone fills it.
  using StackHandler = std::function<void(std::uint32_t site, Stack stack)>;

  Aggregator(ProcessModel& process, StackHandler on_stack)
      : process_(process), patterns_(process.patterns), on_stack_(std::move(on_stack)) {}

  void define_module(Module module);
  void define_site(std::uint64_t key, std::span<const std::uint64_t> return_addresses);
  void define_kernel(std::uint64_t key, const std::string& symbol);
  CallNumbers add_call(const protocol::CallRecord& call);
  std::uint32_t find_kernel(std::uint64_t key) const;

 private:
  struct SiteEntry {
    std::uint32_t number;
    bool has_stack;
  };

  SiteEntry* find_site(std::uint64_t key, std::size_t limit);
  std::uint32_t use_site(const protocol::CallRecord& call, std::uint32_t kernel);
  AllocationStats& allocations_at(std::uint32_t site, protocol::MemoryKind kind);
  void add_allocation(const protocol::CallRecord& call, std::uint32_t site);
  std::uint32_t add_free(const protocol::CallRecord& call);
  void add_launch(const protocol::CallRecord& call, const CallNumbers& numbers);
  void add_copy(const protocol::CallRecord& call, std::uint32_t site);

  const ProcessModel& process_;
  Patterns& patterns_;
  StackHandler on_stack_;
  std::map<std::uint64_t, std::shared_ptr<const Module>> modules_;  // by their end
  std::unordered_map<std::uint64_t, std::vector<StackFrame>> unused_stacks_;
  std::unordered_map<std::uint64_t, SiteEntry> sites_;
  std::unordered_map<std::uint64_t, std::uint32_t> kernels_;
  std::unordered_map<std::uint64_t, std::size_t> allocation_rows_;
  Memo<std::uint32_t, 512> recent_kernels_;
  std::array<ByNumber<std::uint32_t>, 2> launch_rows_;  // from 1; the second is of graphs
};

}  // namespace gpuopt::timeline

#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "interpose/api/gpu/captures.hpp"

#include "interpose/api/gpu/handle_map.hpp"
#include "interpose/api/gpu/kernels.hpp"
#include "interpose/optimize/pool.hpp"

namespace gpuopt::gpu {

using optimize::Context;

struct KnownContext {
  Address handle;
  int ordinal;
  Context* context;
};

struct StreamInfo {
  Context* context;
  bool is_non_blocking;
};

struct EventInfo {
  Context* context;  // null when another process can record it
  bool keeps_time;
};

// Memory that the program knows by a handle: arrays, and physical memory for mapping.
struct HandleMemory {
  record::Allocation allocation;
  Context* context = nullptr;
};

// Physical memory lasts until its last reference and its last mapping are gone.
struct VirtualMemory {
  struct Physical {
    record::Allocation allocation;
    int references = 1;
    int mappings = 0;
  };

  std::mutex mutex;
  // A released handle's value can be given out again while its memory is still mapped.
  std::map<Address, std::shared_ptr<Physical>> handles;
  std::map<Address, std::shared_ptr<Physical>> mappings;
};

// All that this process knows of one vendor's API.
class State {
 public:
  explicit State(Vendor& own_vendor) : vendor_(own_vendor) {}

  // Null until a call of the program's has succeeded in this process, and again once it is exiting.
  Vendor* vendor() const {
    return is_loaded_.load(std::memory_order_acquire) && !optimize::is_exiting() ? &vendor_
                                                                                 : nullptr;
  }

  bool has_worked() const { return has_tried_to_load_.load(std::memory_order_relaxed); }
  void note_success(const record::Call& call) {
    if (!has_tried_to_load_.load(std::memory_order_relaxed)) [[unlikely]]
      load_vendor(call);
  }

  // The calling thread's context, or null.
  Context* current_context(record::Call& call);
  Context* find_context(Address handle);
  std::uint8_t device_index(record::Call& call, int ordinal);

  void note_default_stream(Address handle) {
    if (is_loaded_.load(std::memory_order_acquire)) vendor_.note_default_stream(handle, gate);
  }

  void note_created(Address handle);
  void end_context(record::Call& call, Address handle);
  void end_primary_context(record::Call& call, int ordinal);

  optimize::Gate gate;
  optimize::Pool pool{gate};
  Captures captures{gate};
  Kernels kernels;
  HandleMap<StreamInfo> streams;
  HandleMap<EventInfo> events;
  HandleMap<HandleMemory> arrays;
  VirtualMemory virtual_memory;
  // The stream in which a callback or a wait for the host may be holding work back, or 0. Our
  // events would use up its queue sooner than the program expects.
  static constexpr Address kSeveralStreams = ~Address{0};
  std::atomic<Address> held_stream = 0;

 private:
  [[gnu::noinline]] void load_vendor(const record::Call& call);
  [[gnu::noinline]] Context* add_context(record::Call& call, std::uint64_t id);
  template <typename Predicate>
  void end_contexts(record::Call& call, Predicate predicate);

  Vendor& vendor_;
  std::atomic<bool> is_loaded_ = false;
  std::atomic<bool> has_tried_to_load_ = false;
  std::mutex mutex_;
  std::map<std::uint64_t, KnownContext> contexts_;  // the live ones, by the driver's id
  std::vector<Address> created_;                    // the contexts that are not primary
};

}  // namespace gpuopt::gpu

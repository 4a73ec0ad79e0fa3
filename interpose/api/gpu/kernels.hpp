#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "interpose/api/gpu/handle_map.hpp"
#include "interpose/api/gpu/vendor.hpp"
#include "interpose/record/thread.hpp"

namespace gpuopt::gpu {

class Kernels {
 public:
  struct Cached {
    Address handle = 0;
    std::uint64_t epoch = 0;
    Kernel kernel;
    bool is_reported = false;
    bool is_defined = false;  // in this thread's lane
    bool asked_for_parameters = false;
    std::optional<std::vector<std::uint32_t>> parameter_bytes;
  };

  void define(Address handle, const Kernel& kernel);
  std::optional<Kernel> find(Address handle) { return known_.find(handle); }
  void unloaded(Address owner);

  // Tells the watcher what a device that has just been given its index offers.
  void report_device(record::Lane& lane, Vendor& vendor, int ordinal, std::uint8_t index);

  // For a handle that the driver has just launched. vendor is null when it may not be asked.
  // The first time that it may, the watcher is told what the kernel needs.
  Cached& describe(record::Thread& thread, Address handle, Vendor* vendor);
  [[gnu::noinline]] static void ask_for_parameters(Cached& cached, Vendor& vendor);

 private:
  [[gnu::noinline]] Cached& describe_anew(record::Thread& thread, Address handle, Vendor* vendor);
  void report_kernel(record::Lane& lane, Vendor& vendor, Address handle, const Kernel& kernel);

  HandleMap<Kernel> known_;
  HandleMap<std::uint8_t> device_indices_;  // by ordinal
  HandleMap<bool> reported_;                // by name and code, since handles come and go
  std::atomic<std::uint64_t> epoch_ = 1;    // advances when a handle may have changed its meaning
};

}  // namespace gpuopt::gpu

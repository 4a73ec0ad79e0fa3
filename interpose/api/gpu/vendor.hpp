#pragma once

#include <optional>
#include <vector>

#include "interpose/api/gpu/arguments.hpp"
#include "interpose/optimize/gate.hpp"
#include "interpose/protocol/kernel_records.hpp"
#include "interpose/record/kernel_name.hpp"

namespace gpuopt::gpu {

enum class Place { kUnknown, kPageable, kPinned, kDevice, kManaged };

// What is known of a launch handle.
struct Kernel {
  const record::KernelName* name = nullptr;
  Address owner = 0;               // its module or library; 0 when the vendor had to be asked
  bool is_library_kernel = false;  // a CUkernel rather than a CUfunction
};

// In place of an optional, which would come back through memory and stall every launch.
inline constexpr std::uint64_t kNoContext = UINT64_MAX;

// What the shared handlers ask of one vendor's library, apart from the work of an optimize::Device.
class Vendor {
 public:
  struct NewContext {
    Address handle;
    int ordinal;
    optimize::Device* device;  // lasts as long as the process
  };

  // Finds its functions in the library that holds sibling. Returns a missing one's name, or null.
  virtual const char* load(const void* sibling) = 0;

  // These are about the calling thread's context, and none creates one.
  virtual std::uint64_t current_context_id() = 0;  // or kNoContext
  virtual std::optional<NewContext> open_current_context(const optimize::Gate& gate) = 0;
  virtual std::optional<int> current_ordinal() = 0;

  // The program has named the legacy or the per-thread stream, which no call creates.
  virtual void note_default_stream(Address /*handle*/, const optimize::Gate&) {}

  virtual protocol::DeviceInfo describe_device(int ordinal) = 0;
  virtual Place place_of(Address address) = 0;
  virtual Kernel identify_kernel(Address handle) = 0;
  virtual std::optional<std::vector<std::uint32_t>> parameter_bytes(Address handle,
                                                                    const Kernel& kernel) = 0;

  // The caller fills in the device's index, and the kernel's code.
  virtual protocol::DeviceFactsRecord device_facts(int ordinal) = 0;
  virtual protocol::KernelFactsRecord kernel_facts(Address handle, const Kernel& kernel,
                                                   int ordinal) = 0;
  // Sees that the watcher knows where the kernel's code is. Returns the CodeRecord's id, or 0.
  virtual std::uint64_t announce_code(record::Lane&, const Kernel&) { return 0; }

  // Whether an event may be asked about once the stream in which it was recorded is gone.
  virtual bool events_outlive_streams() const { return true; }

 protected:
  ~Vendor() = default;
};

}  // namespace gpuopt::gpu

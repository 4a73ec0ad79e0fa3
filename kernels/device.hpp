#pragma once

// A device behind CUDA, HIP or OpenCL, whose libraries are loaded only now. A call that fails
// throws std::runtime_error, with a message for the user.

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "analysis/hardware/profile.hpp"
#include "interpose/protocol/kernel_records.hpp"

namespace gpuopt::kernels {

// As libgpuopt.so records the same device, so that a job finds its profile.
struct Description {
  hardware::DeviceKey key;
  protocol::DeviceFactsRecord facts{};
  std::uint64_t memory_bytes = 0;
  std::uint64_t largest_buffer_bytes = 0;
  std::uint64_t core_khz = 0;
};

enum class Kernel : std::uint8_t { kReadAll, kMultiplyAdd, kCountLaunch };
inline constexpr std::array<const char*, 3> kKernelNames{"read_all", "multiply_add",
                                                         "count_launch"};
extern const char* const kKernelText;

using Buffer = std::uint64_t;

struct Launch {
  Kernel kernel;
  std::uint32_t groups;
  std::uint32_t group_threads;
  Buffer out;
  Buffer in;
  std::uint32_t count;
  std::uint32_t parameter;
};

class Device {
 public:
  virtual ~Device() = default;

  // Call it before the rest, and after using another device.
  virtual void select() = 0;
  virtual void load_kernels() = 0;
  virtual Buffer allocate(std::size_t bytes) = 0;
  virtual void* allocate_pinned(std::size_t bytes) = 0;
  virtual void release(Buffer buffer) noexcept = 0;
  virtual void release_pinned(void* host) noexcept = 0;
  // These return once the bytes have arrived.
  virtual void upload(Buffer target, const void* host, std::size_t bytes) = 0;
  virtual void download(void* host, Buffer source, std::size_t bytes) = 0;
  // peer is of the same runtime.
  virtual void copy_to(Device& peer, Buffer target, Buffer source, std::size_t bytes) = 0;
  virtual void launch(const Launch& launch) = 0;
  virtual void finish() = 0;

  Description description;
};

struct Runtime {
  std::string api;
  bool is_installed = false;
  std::string version{};
  std::string problem{};  // why it has no device
  std::vector<std::unique_ptr<Device>> devices{};
};

// CUDA, HIP and OpenCL, in that order. It makes no context, and does not throw.
std::vector<Runtime> find_runtimes();

// For the three files that implement them.
void find_cuda(Runtime& runtime);
void find_hip(Runtime& runtime);
void find_opencl(Runtime& runtime);
// The first that loads; it stays loaded.
void* load_library(std::initializer_list<const char*> names);
void* find_symbol(void* library, const char* name);

}  // namespace gpuopt::kernels

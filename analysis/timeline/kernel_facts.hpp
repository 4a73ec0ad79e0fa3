#pragma once

// What a process's devices are, and what its kernels need of them. 0 means unknown.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gpuopt::timeline {

struct DeviceFacts {
  std::uint32_t device = 0;  // an index into the process's devices
  std::uint32_t multiprocessors = 0;
  std::uint64_t memory_bytes_per_s = 0;
  std::uint64_t link_bytes_per_s = 0;  // to the host, in one direction
  bool link_is_assumed = false;        // from the device's generation, for want of a reading
  bool is_cpu = false;
  std::uint32_t vendor = 0;  // its PCI id
  std::uint32_t major = 0;   // the compute capability
  std::uint32_t minor = 0;
  std::uint32_t warp_threads = 0;
  std::uint32_t threads_per_block = 0;
  std::uint32_t threads_per_multiprocessor = 0;
  std::uint32_t blocks_per_multiprocessor = 0;
  std::uint32_t registers_per_block = 0;
  std::uint32_t registers_per_multiprocessor = 0;
  std::uint32_t shared_bytes_per_block = 0;  // the most that a kernel can ask for
  std::uint32_t shared_bytes_per_multiprocessor = 0;
  std::uint32_t shared_bytes_reserved = 0;  // of each block's, by the driver
  std::uint64_t cache_bytes = 0;            // the last level
  std::uint64_t constant_bytes = 0;
  std::string pci_address{};
  // A calibration has measured these, and those of the two rates above that say so.
  std::uint64_t flops = 0;
  std::uint64_t peer_bytes_per_s = 0;
  bool memory_is_measured = false;
  bool link_is_measured = false;
};

// An instruction. The source is known only when the kernel was compiled with line information.
struct CodePlace {
  std::uint32_t ptx_line = 0;
  std::string file{};
  std::uint32_t line = 0;
};

// A kernel's accesses to one kind of memory. Costs are in sectors of global memory, or in passes
// through shared memory's banks.
struct AccessSummary {
  std::uint64_t cost = 0;      // of all the accesses, for one block
  std::uint64_t wasted = 0;    // of that, what the faulty instructions could do without
  std::uint32_t faulty = 0;    // instructions
  std::uint32_t followed = 0;  // instructions whose addresses could be worked out
  std::uint32_t unknown = 0;   // and the others

  // The instruction that wastes most, and one warp's use of it.
  CodePlace worst{};
  bool is_store = false;
  std::uint32_t warp_cost = 0;
  std::uint32_t warp_ideal = 0;
  std::uint64_t stride_bytes = 0;  // between neighbouring threads; 0 when it is an argument
};

// What following one block through a kernel's PTX shows.
struct CodeFacts {
  std::array<std::uint32_t, 3> block{};
  std::uint32_t target = 0;  // 90 for compute_90
  bool has_loop = false;
  bool has_stack = false;  // it has arrays in local memory, or makes calls
  bool has_matrix_instructions = false;
  AccessSummary global{};
  AccessSummary shared{};

  // Of global memory: elements, and the sum over threads of those that each thread loads.
  std::uint64_t elements_loaded = 0;
  std::uint64_t thread_loads = 0;
  CodePlace most_shared_load{};

  std::uint64_t instructions = 0;  // counted once for each warp
  std::uint64_t instructions_lost = 0;
  CodePlace worst_branch{};

  std::uint64_t half_products = 0;  // of the instructions: a matrix product's, of 16-bit floats
  CodePlace product{};
};

// The values are stored in recordings.
enum class CodeState : std::uint8_t {
  kUnseen = 0,  // its load was not seen, or its records were lost
  kPending = 1,
  kAnalysed = 2,
  kNoPtx = 3,
  kUnreadable = 4,
  kTooLarge = 5,
  kAmbiguous = 6,  // different kernels have its name, so their launches cannot be told apart
};

struct KernelNeeds {
  std::uint32_t kernel = 0;  // its number in the process's table
  std::uint32_t device = 0;  // of its first launch
  bool has_attributes = false;
  std::uint32_t registers = 0;
  std::uint32_t local_bytes = 0;
  std::uint32_t static_shared_bytes = 0;
  std::uint32_t most_threads = 0;
  std::uint32_t ptx_version = 0;
  CodeState state = CodeState::kUnseen;
  std::optional<CodeFacts> code{};
};

struct KernelFacts {
  std::vector<DeviceFacts> devices;
  std::vector<KernelNeeds> kernels;
};

}  // namespace gpuopt::timeline

#pragma once

// What a process tells the watcher. Every record starts with a RecordHeader, and its length is a
// multiple of 8. Times are CLOCK_MONOTONIC nanoseconds.

#include <cstdint>

namespace gpuopt::protocol {

enum class RecordType : std::uint16_t {
  kPadding = 0,  // fills a ring's tail, so that no record wraps
  kCall = 1,
  kSite = 2,
  kModule = 3,
  kKernel = 4,
  kFile = 5,
  kLog = 6,
  kDeviceTime = 7,  // these four are in timeline_records.hpp
  kAddresses = 8,
  kContent = 9,
  kMark = 10,
  kDeviceFacts = 11,  // these three in kernel_records.hpp
  kKernelFacts = 12,
  kCode = 13,
  kHookTime = 14,  // in timeline_records.hpp
};

struct RecordHeader {
  RecordType type;
  std::uint16_t bytes;  // of the whole record
};

inline constexpr std::uint32_t kMaxRecordBytes = 16384;

enum class Effect : std::uint8_t {
  kOther = 0,
  kAllocate = 1,
  kFree = 2,
  kCopy = 3,
  kSet = 4,
  kLaunch = 5,
  kWait = 6,
};

// Totals and peak_bytes count kDevice and kManaged; the others are host memory.
enum class MemoryKind : std::uint8_t { kDevice = 0, kManaged = 1, kPinned = 2, kRegistered = 3 };

enum class Direction : std::uint8_t {
  kUnknown = 0,
  kHostToDevice = 1,
  kDeviceToHost = 2,
  kDeviceToDevice = 3,
  kHostToHost = 4,
};

namespace call_flags {
inline constexpr std::uint16_t kFailed = 1U << 0;    // the payload is then not filled in
inline constexpr std::uint16_t kBlocking = 1U << 1;  // a copy that the host waits for
inline constexpr std::uint16_t kPageable = 1U << 2;  // a copy whose host side is pageable
inline constexpr std::uint16_t kPooled = 1U << 3;    // served from, or kept by, the pool
inline constexpr std::uint16_t kStaged = 1U << 4;    // went through the pinned ring
inline constexpr std::uint16_t kShadowed = 1U << 5;  // sent ahead of the stream's earlier work
inline constexpr std::uint16_t kGraph = 1U << 6;     // a launch of a whole graph
inline constexpr std::uint16_t kCooperative = 1U << 7;
inline constexpr std::uint16_t kWaitSkipped = 1U << 8;
inline constexpr std::uint16_t kPeer = 1U << 9;  // a copy from one device to another
inline constexpr std::uint16_t kNotAsWritten =
    kFailed | kPooled | kStaged | kShadowed | kWaitSkipped;
}  // namespace call_flags

// A free repeats what is known of its allocation, so that it can be read without it.
struct MemoryPayload {
  std::uint64_t address;
  std::uint64_t bytes;  // 0 when the block was not seen to be allocated
  std::uint64_t allocated_ns;
  std::uint64_t allocation_site;
  MemoryKind kind;
};

// Copies and sets.
struct TransferPayload {
  std::uint64_t destination;
  std::uint64_t source;
  std::uint64_t bytes;
  Direction direction;
};

struct LaunchPayload {
  std::uint64_t kernel;   // a KernelRecord's key; 0 for a graph or an unnamed kernel
  std::uint32_t grid[3];  // in blocks; in work-items when block is all 0 (OpenCL chooses it)
  std::uint32_t block[3];
  std::uint32_t shared_bytes;
};

inline constexpr std::uint8_t kUnknownDevice = 0xff;

struct CallRecord {
  RecordHeader header;
  std::uint16_t call;  // index into the segment's call names: the call as the program wrote it
  std::uint16_t flags;
  Effect effect;
  std::uint8_t device;  // index into the segment's devices
  std::uint16_t reserved;
  std::int32_t status;
  std::uint64_t start_ns;
  std::uint64_t end_ns;
  std::uint64_t site;  // a SiteRecord's key; 0 when this call's stack was not sampled
  std::uint64_t stream;
  union {
    MemoryPayload memory;
    TransferPayload transfer;
    LaunchPayload launch;
  };
};
static_assert(sizeof(CallRecord) == 88);

// Sites, modules and kernels are defined in the lane of each thread that uses them, before the
// first use. So definitions repeat, and a reader needs no order between lanes.

inline constexpr std::uint32_t kMaxFrames = 48;

// Followed by frame_count return addresses, innermost first, with none inside libgpuopt.so.
struct SiteRecord {
  RecordHeader header;
  std::uint32_t frame_count;
  std::uint64_t key;
};

// Followed by the file's path and a NUL. Replaces any earlier module that it overlaps.
struct ModuleRecord {
  RecordHeader header;
  std::uint32_t build_id_bytes;
  std::uint64_t load_bias;
  std::uint64_t begin;
  std::uint64_t end;
  std::uint8_t build_id[32];
};

// Followed by the kernel's name, still mangled, and a NUL. The key is a hash of the name.
struct KernelRecord {
  RecordHeader header;
  std::uint32_t reserved;
  std::uint64_t key;
};

enum class FileAction : std::uint16_t { kOpened = 1, kClosed = 2, kRenamed = 3, kRemoved = 4 };

namespace file_flags {
inline constexpr std::uint16_t kUnchanged = 1U << 0;     // kClosed: nothing was written after all
inline constexpr std::uint16_t kOldNameStays = 1U << 1;  // kRenamed: a hard link, or an exchange
}  // namespace file_flags

// Followed by an absolute path and a NUL; for kRenamed, then the new path and a NUL.
// kOpened and kClosed are sent only for regular files that are open for writing, and not for
// appending. The two share opened_ns, but their paths differ if the file was renamed in between.
// A file whose last close fails, or that has lost its name by then, gets no kClosed.
struct FileRecord {
  RecordHeader header;
  FileAction action;
  std::uint16_t flags;
  std::uint64_t time_ns;
  std::uint64_t opened_ns;  // kOpened and kClosed
  std::uint64_t launches;   // the process's launch total at time_ns
  std::uint64_t bytes;      // kClosed: the file's size, or 0 if it has moved since
  std::uint32_t open_flags;
  std::uint32_t reserved2;
};

enum class LogLevel : std::uint32_t { kTrace, kDebug, kInfo, kWarning, kError, kOff };

// Followed by the message and a NUL.
struct LogRecord {
  RecordHeader header;
  LogLevel level;
  std::uint64_t time_ns;
};

}  // namespace gpuopt::protocol

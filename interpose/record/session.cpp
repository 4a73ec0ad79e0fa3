#include "interpose/record/session.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <new>

#include "interpose/loader/entry_point.hpp"
#include "interpose/loader/lineage.hpp"
#include "interpose/loader/modules.hpp"
#include "interpose/loader/settings.hpp"
#include "interpose/loader/spare_stack.hpp"
#include "interpose/record/clock.hpp"
#include "interpose/record/log.hpp"

namespace gpuopt::record {
namespace {

using protocol::SegmentHeader;

// Null, then kStartIsUnderWay, then kStartIsOver.
constinit loader::ProcessSlot starter;
char start_marks[2];
constexpr void* kStartIsUnderWay = &start_marks[0];
constexpr void* kStartIsOver = &start_marks[1];

std::uint64_t limit_of(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

// The segment must not eat into a capped address space, and growing a file past RLIMIT_FSIZE raises
// SIGXFSZ even when the file is in memory.
std::uint64_t segment_budget() {
  return std::min(limit_of(RLIMIT_AS) / 256, limit_of(RLIMIT_FSIZE));
}

// The watcher is the gpuopt command, in the bin folder beside this library's folder.
bool find_gpuopt_program(std::span<char> path) {
  constexpr std::string_view kFromLibraryFolder = "/../bin/gpuopt";
  const auto* code = reinterpret_cast<const void*>(loader::own_range().begin);
  if (!loader::mapped_file_path(code, path.first(path.size() - kFromLibraryFolder.size()))) {
    return false;
  }
  std::memcpy(std::strrchr(path.data(), '/'), kFromLibraryFolder.data(),
              kFromLibraryFolder.size() + 1);
  return true;
}

std::uint32_t read_command(std::span<char> command) {
  const long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  const long bytes = syscall(SYS_read, file, command.data(), command.size() - 1);
  syscall(SYS_close, file);
  return static_cast<std::uint32_t>(std::max(bytes, 0L));
}

void warn_of_bad_setting(const protocol::OptionSpec& option, const char* text) {
  log(protocol::LogLevel::kWarning, {option.variable, "=\"", text, "\" is not valid: expected ",
                                     option.expected, "; using ", option.default_text});
}

}  // namespace

Session* Session::start() {
  if (Session* session = existing()) return session;
  if (starter.peek() == kStartIsOver) return existing();
  if (loader::settings().mode == protocol::Mode::kOff) {
    starter.get().store(kStartIsOver);
    return nullptr;
  }

  if (loader::borrows_memory()) return nullptr;

  // Signals are blocked there, so no handler can wait for a start that it has interrupted.
  loader::run_on_spare_stack([] {
    void* nobody = nullptr;
    if (starter.get().compare_exchange_strong(nobody, kStartIsUnderWay)) {
      create();
      starter.get().store(kStartIsOver);
      if (existing() != nullptr) loader::for_each_bad_setting(warn_of_bad_setting);
    }
    while (starter.peek() != kStartIsOver) sched_yield();
  });
  return existing();
}

void Session::create() {
  void* memory =
      mmap(nullptr, sizeof(Session), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Session* session = memory == MAP_FAILED ? nullptr : new (memory) Session();
  if (session != nullptr && session->open()) {
    loader::slot_of<Session>.get().store(session);
  } else {
    warn_directly({"cannot record this process, which runs as it is: ", strerror(errno)});
    // Announced without a segment, so that the report says that it is incomplete.
    if (session != nullptr) session->announce(-1);
  }
}

bool Session::open() {
  const std::uint64_t budget = segment_budget();
  while (protocol::segment_bytes(lane_count_, ring_bytes_) > budget) {
    if (lane_count_ > 4) {
      lane_count_ /= 2;
    } else if (ring_bytes_ > 2 * protocol::kMaxRecordBytes) {
      ring_bytes_ /= 2;
    } else {
      errno = EFBIG;
      return false;
    }
  }
  const std::size_t bytes = protocol::segment_bytes(lane_count_, ring_bytes_);
  const int file = memfd_create("gpuopt", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (file < 0) return false;
  void* memory = ftruncate(file, static_cast<off_t>(bytes)) != 0
                     ? MAP_FAILED
                     : mmap(nullptr, bytes, PROT_NONE, MAP_SHARED | MAP_NORESERVE, file, 0);
  // Mapped without access and unlocked first, or mlockall(MCL_FUTURE) would fault in every ring.
  if (memory != MAP_FAILED && munlock(memory, bytes) == 0 &&
      mprotect(memory, bytes, PROT_READ | PROT_WRITE) == 0) {
    fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW);
    madvise(memory, bytes, MADV_DONTDUMP);
    madvise(memory, bytes, MADV_DONTFORK);
    segment_ = static_cast<SegmentHeader*>(memory);
    lanes_[0].emplace(protocol::lane_at(segment_, 0, ring_bytes_), ring_bytes_, true);
    describe_process();
    announce(file);
  }
  syscall(SYS_close, file);
  return segment_ != nullptr;
}

void Session::describe_process() {
  const protocol::Options& options = loader::settings();
  SegmentHeader& header = *segment_;
  header.magic = protocol::kSegmentMagic;
  header.version = protocol::kSegmentVersion;
  header.counter_count = protocol::kCounterCount;
  header.lane_count = lane_count_;
  header.ring_bytes = ring_bytes_;
  header.pid = getpid();
  header.rank = protocol::rank_from_environment();
  header.mode = static_cast<std::uint32_t>(options.mode);
  const bool optimises = protocol::optimises(options.mode);
  header.pool_enabled = optimises && options.pool;
  header.overlap_enabled = optimises && options.overlap != protocol::OverlapMode::kOff;
  header.injected = loader::is_injected();
  header.start_ns = system_ns();
  header.command_bytes = read_command(header.command);
  for (const loader::EntryPoint& entry : loader::entry_points()) {
    auto& text = header.call_names[header.call_count++].text;
    std::string_view(entry.name).copy(text, sizeof text - 1);
  }
  header.lanes_used.store(1, std::memory_order_release);
}

void Session::announce(int segment_fd) {
  char program[PATH_MAX];
  if (!protocol::find_job_address(loader::settings(), address_)) {
    warn_directly({"there will be no report: the output folder has no absolute path"});
    return;
  }
  if (!find_gpuopt_program(program)) program[0] = '\0';
  const protocol::LinkResult result = protocol::announce_segment(address_, program, segment_fd);
  announced_ = result == protocol::LinkResult::kSent;
  if (!announced_) warn_directly({"there will be no report: ", protocol::describe(result)});
}

Lane& Session::take_lane() {
  const std::uint32_t index = lanes_taken_.fetch_add(1);
  if (index >= lane_count_) return *lanes_[0];
  Lane& lane =
      lanes_[index].emplace(protocol::lane_at(segment_, index, ring_bytes_), ring_bytes_, false);
  std::uint32_t used = segment_->lanes_used.load();
  while (used <= index && !segment_->lanes_used.compare_exchange_weak(used, index + 1)) {
  }
  return lane;
}

std::uint64_t Session::total(protocol::Counter counter) const {
  std::uint64_t sum = 0;
  for (std::uint32_t lane = 0; lane < segment_->lanes_used.load(); ++lane) {
    sum += protocol::lane_at(segment_, lane, ring_bytes_)
               ->counters[static_cast<std::size_t>(counter)]
               .load(std::memory_order_relaxed);
  }
  return sum;
}

std::optional<std::uint8_t> Session::find_device(const void* library,
                                                 std::uintptr_t identity) const {
  const std::uint32_t count = segment_->devices_used.load(std::memory_order_acquire);
  for (std::uint32_t index = 0; index < count; ++index) {
    if (devices_[index].library == library && devices_[index].identity == identity) return index;
  }
  return std::nullopt;
}

std::uint8_t Session::add_device(const void* library, std::uintptr_t identity,
                                 const protocol::DeviceInfo& info) {
  while (adding_device_.exchange(true, std::memory_order_acquire)) sched_yield();
  std::optional<std::uint8_t> index = find_device(library, identity);
  const std::uint32_t count = segment_->devices_used.load();
  if (!index && count < protocol::kMaxDevices) {
    devices_[count] = {library, identity};
    segment_->devices[count].info = info;
    segment_->devices_used.store(count + 1, std::memory_order_release);
    index = count;
  }
  adding_device_.store(false, std::memory_order_release);
  return index.value_or(protocol::kUnknownDevice);
}

bool Session::made_gpu_calls() const {
  for (std::uint32_t lane = 0; lane < segment_->lanes_used.load(); ++lane) {
    const auto has_count = [](const protocol::CallTotals& call) { return call.count.load() != 0; };
    if (std::ranges::any_of(protocol::lane_at(segment_, lane, ring_bytes_)->calls, has_count)) {
      return true;
    }
  }
  return false;
}

void Session::leave(int exit_status) {
  if (segment_->left_in_order.exchange(1) != 0 || !announced_) return;
  if (loader::job_root_pid() == getpid() || made_gpu_calls()) {
    protocol::announce_exit(address_, exit_status);
  } else {
    protocol::announce_exit_without_waiting(address_, exit_status);
  }
}

}  // namespace gpuopt::record

// libunwind is loaded privately: linked, its _Unwind_* exports would replace the program's own.
// It also tests addresses by writing them to a pipe whose descriptors it remembers, which would
// shift the program's descriptor numbers and could later eat its input. So it gets no pipe from us,
// and our unwinds read memory through a function of our own.

#include "interpose/record/unwinder.hpp"

#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <libunwind.h>
#include <unistd.h>
#include <unwind.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstring>

#include "interpose/loader/fork_barrier.hpp"
#include "interpose/loader/lookup.hpp"
#include "interpose/loader/readable.hpp"
#include "interpose/loader/thunks.hpp"
#include "interpose/record/log.hpp"

#define GPUOPT_QUOTE(name) #name
#define GPUOPT_SYMBOL_OF(macro) GPUOPT_QUOTE(macro)

// Present under ThreadSanitizer, which crashes when libunwind cleans up after a thread.
extern "C" __attribute__((weak, visibility("default"))) void __tsan_init();

namespace gpuopt::record {
namespace {

using Backtrace = int (*)(void**, int);
using ReadMemory = decltype(unw_accessors_t::access_mem);

std::atomic<Backtrace> fast_backtrace;
std::atomic<bool> load_was_tried;
ReadMemory original_read = nullptr;
thread_local bool in_libunwind = false;

int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t* value, int write,
                void* argument) {
  if (!in_libunwind || write != 0) return original_read(space, address, value, write, argument);
  if (!loader::is_readable(address)) return -UNW_EINVAL;
  std::memcpy(value, reinterpret_cast<const void*>(address), sizeof *value);
  return 0;
}

Backtrace load_libunwind() {
  const loader::LoaderErrorGuard guard;
  void* library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return nullptr;
  const auto find = [&](const char* symbol) { return loader::real_dlsym()(library, symbol); };
  auto* space = static_cast<unw_addr_space_t*>(find(GPUOPT_SYMBOL_OF(unw_local_addr_space)));
  auto* accessors_of =
      reinterpret_cast<decltype(&unw_get_accessors)>(find(GPUOPT_SYMBOL_OF(unw_get_accessors)));
  if (space == nullptr || accessors_of == nullptr) return nullptr;
  in_libunwind = true;
  unw_accessors_t* accessors = accessors_of(*space);
  in_libunwind = false;
  original_read = accessors->access_mem;
  accessors->access_mem = read_memory;
  return reinterpret_cast<Backtrace>(find("unw_backtrace"));
}

std::size_t unwind_slowly(std::span<void*> frames) {
  std::span<void*> left = frames;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* data) {
        auto& room = *static_cast<std::span<void*>*>(data);
        const std::uintptr_t address = _Unwind_GetIP(context);
        if (room.empty() || address == 0) return _URC_END_OF_STACK;
        room.front() = reinterpret_cast<void*>(address);
        room = room.subspan(1);
        return _URC_NO_REASON;
      },
      &left);
  return frames.size() - left.size();
}

}  // namespace

void prepare_to_unwind() {
  if (__tsan_init != nullptr || load_was_tried.load() || load_was_tried.exchange(true)) return;
  const loader::ForkBarrier fork_barrier;
  const Backtrace backtrace = load_libunwind();
  fast_backtrace.store(backtrace, std::memory_order_release);
  if (backtrace == nullptr) {
    log(protocol::LogLevel::kInfo, {"libunwind.so.8 is missing; call sites cost more"});
  }
}

std::size_t unwind(std::span<void*> frames) {
  const loader::ForkBarrier fork_barrier;
  const Backtrace backtrace = fast_backtrace.load(std::memory_order_acquire);
  if (backtrace == nullptr) return unwind_slowly(frames);
  in_libunwind = true;
  const int count = backtrace(frames.data(), static_cast<int>(frames.size()));
  in_libunwind = false;
  return count > 0 ? static_cast<std::size_t>(count) : 0;
}

void distrust_cached_frames() {
  load_was_tried.store(true);
  fast_backtrace.store(nullptr);
}

}  // namespace gpuopt::record

GPUOPT_LIBC_HOOK int pipe2(int ends[2], int flags) noexcept {
  static constinit gpuopt::loader::NextSymbol<int(int*, int)> real("pipe2");
  if (!gpuopt::record::in_libunwind) return real.get()(ends, flags);
  errno = EMFILE;
  return -1;
}

#pragma once

// Gives cached memory back when the program makes no call that would: as time passes, and before it
// starts another process. Also knows when optimising must stop for good.

#include <cstdint>
#include <string_view>

#include "interpose/record/thread.hpp"

namespace gpuopt::optimize {

class MemoryHolder {
 public:
  // Really frees what has been idle since before time_ns, as far as that needs no wait for the
  // program's work. Runs under OwnCalls, outside any hook. True while it still holds memory.
  virtual bool release_idle(record::Thread& thread, std::uint64_t time_ns) = 0;

 protected:
  ~MemoryHolder() = default;
};

// Call whenever holder takes on memory; after the first time it costs two loads. The holder must
// last as long as the process. A background thread then visits it until it holds nothing.
void watch_for_idle_memory(MemoryHolder& holder);

void release_memory_before_spawn();

// Call once a vendor library has initialised and before our first call of our own into it. Our exit
// handler then runs before that library's, and stops us.
void stop_at_exit();

// From now on, every call is forwarded. Cached blocks can still be given back.
[[gnu::noinline]] void stop_optimising(std::string_view reason);

bool is_optimising();

// The process is exiting, and the driver may have shut down: make no call of our own.
bool is_exiting();

}  // namespace gpuopt::optimize

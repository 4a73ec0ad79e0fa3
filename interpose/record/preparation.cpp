#include "interpose/record/preparation.hpp"

#include <gnu/libc-version.h>

#include <atomic>

#include "interpose/loader/modules.hpp"
#include "interpose/record/clock.hpp"
#include "interpose/record/unwinder.hpp"

namespace gpuopt::record {

void prepare_to_record() {
  static constinit std::atomic<bool> was_done = false;
  if (was_done.load() || was_done.exchange(true)) return;
  const auto library = loader::module_containing(gnu_get_libc_version());
  if (library && library->range.contains(reinterpret_cast<const void*>(&clock_gettime)))
    ThreadClock::allow_counter();
  prepare_to_unwind();
}

}  // namespace gpuopt::record

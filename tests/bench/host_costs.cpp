// Staging a copy, and starting a process. Neither needs a driver.

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <string>

#include "interpose/optimize/parallel_copy.hpp"
#include "interpose/optimize/staging_buffers.hpp"
#include "tests/bench/bursts.hpp"

namespace {

using namespace gpuopt::optimize;

constexpr std::size_t kCopyBytes = 64 << 20;

char* touched_memory(std::size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return static_cast<char*>(std::memset(memory, 1, bytes));
}

template <typename Copy>
void stage_with(benchmark::State& state, Copy copy) {
  static const char* source = touched_memory(kCopyBytes);
  static char* ring = touched_memory(PinnedRing::kPipelineSlots * PinnedRing::kSlotBytes);
  const Chunks chunks(kCopyBytes);
  const auto stage = [&](int) {
    for (std::size_t chunk = 0; chunk < chunks.count(); ++chunk) {
      copy(ring + chunk % PinnedRing::kPipelineSlots * PinnedRing::kSlotBytes,
           source + chunks.offset(chunk), chunks.bytes(chunk));
    }
  };
  report_bursts(state, [&] { return seconds_per_call(stage, 8); });
}

void stage_by_memcpy(benchmark::State& state) {
  stage_with(state, [](auto... arguments) { std::memcpy(arguments...); });
}
MANUAL_BENCHMARK(stage_by_memcpy);

template <auto kCopy>
void stage(benchmark::State& state) {
  static StoreChoice choice;
  stage_with(state, [](auto... arguments) { choice.stage(kCopy, arguments...); });
}
MANUAL_BENCHMARK(stage<copy_with>);
MANUAL_BENCHMARK(stage<parallel_copy>);

void start_with(benchmark::State& state, const char* library) {
  if (access(library, R_OK) != 0) state.SkipWithError("the library has not been built");
  std::string preload = std::string("LD_PRELOAD=") + library;
  char program[] = "/bin/true";
  char* const arguments[] = {program, nullptr};
  char* const environment[] = {preload.data(), nullptr};
  const auto start = [&](int) {
    pid_t child = 0;
    int status = 1;
    if (posix_spawn(&child, program, nullptr, nullptr, arguments, environment) == 0)
      waitpid(child, &status, 0);
    if (status != 0) state.SkipWithError("/bin/true failed");
  };
  report_bursts(state, [&] { return seconds_per_call(start, 32); });
}

void start_with_empty_library(benchmark::State& state) {
  start_with(state, EMPTY_LIBRARY);
}
MANUAL_BENCHMARK(start_with_empty_library);

void start_with_gpuopt(benchmark::State& state) {
  start_with(state, GPUOPT_LIBRARY);
}
MANUAL_BENCHMARK(start_with_gpuopt);

}  // namespace

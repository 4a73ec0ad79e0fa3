// 64 threads allocate, fill, read back and free, while the first thread forks 1,000 children.

#include <cuda.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <thread>
#include <vector>

namespace {

constexpr unsigned kThreads = 64;
constexpr unsigned kRounds = 1000;

std::atomic<unsigned> forks = 0;
std::atomic<unsigned> sound_blocks = 0;

void work(CUcontext context, unsigned number) {
  cuCtxSetCurrent(context);
  for (unsigned round = 0; round < kRounds; ++round) {
    for (unsigned seen = forks; seen < round; seen = forks) forks.wait(seen);
    CUdeviceptr block = 0;
    unsigned word = 0;
    const unsigned mark = number * kRounds + round;
    sound_blocks += cuMemAlloc(&block, 4096) == CUDA_SUCCESS &&
                    cuMemsetD32(block, mark, 1) == CUDA_SUCCESS &&
                    cuMemcpyDtoH(&word, block, sizeof word) == CUDA_SUCCESS &&
                    cuMemFree(block) == CUDA_SUCCESS && word == mark;
  }
}

// It goes through hooks whose locks another thread may have held at the fork.
bool child_ends_well() {
  const pid_t child = fork();
  if (child == 0) _exit(close(open("child.log", O_WRONLY | O_CREAT | O_APPEND, 0600)));
  int status = 1;
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

int main() {
  CUcontext context = nullptr;
  if (cuInit(0) != CUDA_SUCCESS || cuDevicePrimaryCtxRetain(&context, 0) != CUDA_SUCCESS) return 1;
  unsigned children = 0;
  {
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (unsigned number = 0; number < kThreads; ++number)
      threads.emplace_back(work, context, number);
    for (; forks < kRounds; ++forks, forks.notify_all()) children += child_ends_well() ? 1 : 0;
  }
  std::printf("%u blocks, %u children\n", sound_blocks.load(), children);
}

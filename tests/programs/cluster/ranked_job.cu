// One rank of a data-parallel job, whose kernels and collectives take as long as it is told.

#include <nccl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "examples/check_cuda.hpp"
#include "examples/flags.hpp"

__global__ void forward(char* data, unsigned microseconds) {
  __nanosleep(microseconds * 1000);
  ++data[0];
}

__global__ void update(char* data) {
  ++data[1];
}

namespace {

struct Settings {
  int steps = 100;
  int compute_us = 900;
  int reduce_us = 50;
  int host_us = 0;
  int held_mib = 1;
  int devices = 1;
  int peer_mib = 0;
  bool overlap = false;
  bool every_call = false;
  bool pause = false;
};

void call_each(char* data, ncclComm_t comm) {
  std::printf("%d", ncclAllGather(data, data, 1000, ncclBfloat16, comm, nullptr));
  ncclGroupStart();
  ncclSend(data, 300, ncclInt64, 1, comm, nullptr);
  ncclRecv(data, 500, ncclInt8, 1, comm, nullptr);
  std::printf(" %d", ncclGroupEnd());
  std::printf(" %d\n", ncclAllReduce(data, data, 7, ncclFloat, ncclSum, nullptr, nullptr));
}

char* allocate_on(int device, std::size_t bytes) {
  char* block = nullptr;
  CHECK_CUDA(cudaSetDevice(device));
  CHECK_CUDA(cudaMalloc(&block, bytes));
  CHECK_CUDA(cudaSetDevice(0));
  return block;
}

void copy_to_peers(char* data, int devices) {
  for (int device = 1; device < devices; ++device) {
    char* copy = allocate_on(device, 1 << 20);
    CHECK_CUDA(cudaMemcpyPeer(copy, device, data, 0, 1 << 20));
    CHECK_CUDA(cudaMemcpy(copy, data, 4096, cudaMemcpyDefault));
    CHECK_CUDA(cudaMemcpy(data + 4096, data, 4096, cudaMemcpyDefault));
    CHECK_CUDA(cudaFree(copy));
  }
}

void run(const Settings& settings) {
  char* data = nullptr;
  cudaStream_t main = nullptr;
  cudaStream_t side = nullptr;
  ncclComm_t comm = nullptr;
  CHECK_CUDA(cudaMalloc(&data, std::size_t(settings.held_mib) << 20));
  CHECK_CUDA(cudaStreamCreateWithFlags(&main, cudaStreamNonBlocking));
  CHECK_CUDA(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
  const std::size_t peer_bytes = std::size_t(settings.peer_mib) << 20;
  char* outbox = peer_bytes != 0 ? allocate_on(0, peer_bytes) : nullptr;
  char* peer = peer_bytes != 0 ? allocate_on(1, peer_bytes) : nullptr;
  ncclCommInitRank(&comm, 1, {}, 0);
  for (int step = 0; step < settings.steps; ++step) {
    if (settings.host_us != 0) usleep(settings.host_us);
    forward<<<1, 1, 0, main>>>(data, settings.compute_us);
    ncclAllReduce(data, data, std::size_t(settings.reduce_us) * 1000, ncclFloat, ncclSum, comm,
                  main);
    if (peer_bytes != 0)
      CHECK_CUDA(
          cudaMemcpyPeerAsync(peer, 1, outbox, 0, peer_bytes, settings.overlap ? side : main));
    update<<<1, 1, 0, main>>>(data);
    CHECK_CUDA(cudaDeviceSynchronize());
  }
  if (settings.every_call) call_each(data, comm);
  copy_to_peers(data, settings.devices);
  if (settings.pause) {
    std::printf("%d\n", getpid());
    std::fflush(stdout);
    std::getchar();
  }
  CHECK_CUDA(cudaFree(data));
}

}  // namespace

int main(int argc, char** argv) {
  using examples::Number;
  Settings settings;
  const examples::Flag flags[] = {
      {"steps", Number{&settings.steps, 0, 1000000}, "how many"},
      {"compute-us", Number{&settings.compute_us, 0, 1000}, "each step's kernel"},
      {"reduce-us", Number{&settings.reduce_us, 0, 1000}, "each step's all-reduce"},
      {"host-us", Number{&settings.host_us, 0, 1000000}, "each step's sleep"},
      {"held-mib", Number{&settings.held_mib, 1, 65536}, "the memory that it holds"},
      {"devices", Number{&settings.devices, 1, 16}, "copy to each of the others at the end"},
      {"peer-mib", Number{&settings.peer_mib, 0, 1024}, "each step's copy to the second device"},
      {"overlap", &settings.overlap, "make that copy beside the kernel"},
      {"every-call", &settings.every_call, "make other calls of NCCL at the end"},
      {"pause", &settings.pause, "then print the pid, and read a line"}};
  examples::parse_flags(argc, argv, "One rank of a job.", flags);
  run(settings);
}

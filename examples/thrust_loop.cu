// Mixes and sums a vector again and again with Thrust, which allocates and frees for each temporary
// and each reduction. With --tuned, the same is written by hand over cudaMallocAsync.

#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>
#include <thrust/transform.h>

#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <exception>

#include "examples/check_cuda.hpp"
#include "examples/flags.hpp"
#include "examples/stream_ordered.hpp"

namespace {

struct Settings {
  int elements = 1 << 20;
  int rounds = 2000;
  bool tuned = false;
};

struct Mix {
  uint64_t offset;

  __device__ uint64_t operator()(uint64_t value) const {
    return (value + offset) * 6364136223846793005ULL >> 7;
  }
};

struct StreamAllocator {
  using value_type = char;

  char* allocate(std::ptrdiff_t bytes) {
    char* block = nullptr;
    CHECK_CUDA(cudaMallocAsync(&block, bytes, cudaStreamLegacy));
    return block;
  }
  void deallocate(char* block, size_t) { cudaFreeAsync(block, cudaStreamLegacy); }
};

uint64_t plain_round(thrust::device_vector<uint64_t>& values, uint64_t sum) {
  thrust::device_vector<uint64_t> mixed(values.size());
  thrust::transform(values.begin(), values.end(), mixed.begin(), Mix{sum});
  sum = thrust::reduce(mixed.begin(), mixed.end());
  thrust::transform(mixed.begin(), mixed.end(), values.begin(), Mix{sum});
  return sum;
}

uint64_t tuned_round(thrust::device_vector<uint64_t>& values, uint64_t sum) {
  StreamAllocator allocator;
  const auto policy = thrust::cuda::par_nosync(allocator);
  char* block = allocator.allocate(values.size() * sizeof(uint64_t));
  auto* mixed = reinterpret_cast<uint64_t*>(block);
  thrust::transform(policy, values.begin(), values.end(), mixed, Mix{sum});
  sum = thrust::reduce(policy, mixed, mixed + values.size());
  thrust::transform(policy, mixed, mixed + values.size(), values.begin(), Mix{sum});
  allocator.deallocate(block, 0);
  return sum;
}

void run(const Settings& settings) {
  if (settings.tuned) examples::keep_stream_ordered_memory();
  thrust::device_vector<uint64_t> values(settings.elements);
  thrust::sequence(values.begin(), values.end());
  uint64_t sum = 0;
  for (int round = 0; round < settings.rounds; ++round)
    sum = settings.tuned ? tuned_round(values, sum) : plain_round(values, sum);
  std::printf("checksum %016" PRIx64 "\n", sum);
}

}  // namespace

int main(int argc, char** argv) {
  using examples::Number;
  Settings settings;
  const examples::Flag flags[] = {
      {"elements", Number{&settings.elements, 1, 1 << 28}, "length of the vector"},
      {"rounds", Number{&settings.rounds, 1, 1000000}, "rounds to run"},
      {"tuned", &settings.tuned, "allocate in the stream, and wait only for each sum"},
  };
  examples::parse_flags(argc, argv, "Runs a loop of Thrust's algorithms on temporaries.", flags);
  try {
    run(settings);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
    return 1;
  }
}

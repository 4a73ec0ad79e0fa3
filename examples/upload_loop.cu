// A loop of a blocking upload and then a kernel that takes as long as the upload. The device idles
// during each copy and the bus during each kernel, so overlapping the two would halve the time.
//
// The checksum on stdout is the same in every run. Times, taken with CUDA events, go to stderr.

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <optional>
#include <vector>

#include "examples/check_cuda.hpp"
#include "examples/flags.hpp"

namespace {

constexpr unsigned kSamples = 256;  // words of each upload that change, and that the kernel reads
constexpr int kWarmUpRounds = 5;

struct Settings {
  int mebibytes = 16;
  int rounds = 40;
  int kernel_us = 0;
  bool tuned = false;
};

// Spread evenly over the buffer, with the first word and the last among them.
__host__ __device__ size_t sample_position(unsigned sample, size_t words) {
  return sample * (words - 1) / (kSamples - 1);
}

__device__ uint64_t now_ns() {
  uint64_t time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

// Waiting stands in for real work. The reads come last, so that an upload that arrives while the
// kernel still runs spoils the checksum.
__global__ void consume(const uint32_t* data, size_t words, uint64_t wait_ns, uint64_t* sums) {
  if (threadIdx.x == 0) {
    const uint64_t end = now_ns() + wait_ns;
    while (now_ns() < end) {
    }
  }
  __syncthreads();
  sums[threadIdx.x] = sums[threadIdx.x] * 31 + data[sample_position(threadIdx.x, words)];
}

// The way of --tuned: two pinned sources and two targets, and a stream for the uploads.
class DoubleBuffer {
 public:
  explicit DoubleBuffer(size_t bytes) : bytes_(bytes) {
    CHECK_CUDA(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    for (Half& half : halves_) {
      CHECK_CUDA(cudaMallocHost(&half.source, bytes));
      CHECK_CUDA(cudaMalloc(&half.target, bytes));
      CHECK_CUDA(cudaEventCreateWithFlags(&half.uploaded, cudaEventDisableTiming));
      CHECK_CUDA(cudaEventCreateWithFlags(&half.consumed, cudaEventDisableTiming));
    }
  }
  DoubleBuffer(const DoubleBuffer&) = delete;
  DoubleBuffer& operator=(const DoubleBuffer&) = delete;

  ~DoubleBuffer() {
    for (Half& half : halves_) {
      cudaEventDestroy(half.consumed);
      cudaEventDestroy(half.uploaded);
      cudaFree(half.target);
      cudaFreeHost(half.source);
    }
    cudaStreamDestroy(stream_);
  }

  template <typename Fill, typename Launch>
  void round(Fill fill, Launch launch) {
    const Half& half = halves_[turn_++ % 2];
    CHECK_CUDA(cudaEventSynchronize(half.uploaded));
    fill(half.source);
    CHECK_CUDA(cudaStreamWaitEvent(stream_, half.consumed));
    CHECK_CUDA(cudaMemcpyAsync(half.target, half.source, bytes_, cudaMemcpyHostToDevice, stream_));
    CHECK_CUDA(cudaEventRecord(half.uploaded, stream_));
    CHECK_CUDA(cudaStreamWaitEvent(cudaStreamLegacy, half.uploaded));
    launch(half.target);
    CHECK_CUDA(cudaEventRecord(half.consumed));
  }

 private:
  struct Half {
    uint32_t* source;
    uint32_t* target;
    cudaEvent_t uploaded;
    cudaEvent_t consumed;
  };

  size_t bytes_;
  cudaStream_t stream_ = nullptr;
  Half halves_[2] = {};
  unsigned turn_ = 0;
};

class Loop {
 public:
  explicit Loop(int mebibytes) : source_((size_t{1} << 20) * mebibytes / sizeof(uint32_t), 1) {
    CHECK_CUDA(cudaMalloc(&data_, bytes()));
    CHECK_CUDA(cudaMalloc(&sums_, kSamples * sizeof(uint64_t)));
    CHECK_CUDA(cudaMemset(sums_, 0, kSamples * sizeof(uint64_t)));
    CHECK_CUDA(cudaEventCreate(&start_));
    CHECK_CUDA(cudaEventCreate(&stop_));
  }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  ~Loop() {
    cudaEventDestroy(stop_);
    cudaEventDestroy(start_);
    cudaFree(sums_);
    cudaFree(data_);
  }

  void upload() {
    fill(source_.data());
    CHECK_CUDA(cudaMemcpy(data_, source_.data(), bytes(), cudaMemcpyHostToDevice));
  }

  void launch(double wait_ms) { launch_on(data_, wait_ms); }

  void tuned_round(double wait_ms) {
    if (!buffers_) buffers_.emplace(bytes());
    buffers_->round([&](uint32_t* source) { fill(source); },
                    [&](const uint32_t* data) { launch_on(data, wait_ms); });
  }

  template <typename Work>
  double milliseconds(Work work) {
    CHECK_CUDA(cudaDeviceSynchronize());
    CHECK_CUDA(cudaEventRecord(start_));
    work();
    CHECK_CUDA(cudaEventRecord(stop_));
    CHECK_CUDA(cudaEventSynchronize(stop_));
    float elapsed = 0;
    CHECK_CUDA(cudaEventElapsedTime(&elapsed, start_, stop_));
    return elapsed;
  }

  template <typename Work>
  double median_milliseconds(Work work) {
    std::array<double, 9> times;
    for (double& time : times) time = milliseconds(work);
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
  }

  uint64_t checksum() const {
    std::array<uint64_t, kSamples> sums;
    CHECK_CUDA(cudaMemcpy(sums.data(), sums_, sizeof sums, cudaMemcpyDeviceToHost));
    uint64_t total = 0;
    for (const uint64_t sum : sums) total = total * 1099511628211 + sum;
    return total;
  }

 private:
  size_t bytes() const { return source_.size() * sizeof(uint32_t); }

  void fill(uint32_t* source) {
    for (unsigned sample = 0; sample < kSamples; ++sample) {
      source[sample_position(sample, source_.size())] = next_value_++;
    }
  }

  void launch_on(const uint32_t* data, double wait_ms) {
    consume<<<1, kSamples>>>(data, source_.size(), static_cast<uint64_t>(wait_ms * 1e6), sums_);
    CHECK_CUDA(cudaGetLastError());
  }

  std::vector<uint32_t> source_;
  std::optional<DoubleBuffer> buffers_;
  uint32_t next_value_ = 2;
  uint32_t* data_ = nullptr;
  uint64_t* sums_ = nullptr;
  cudaEvent_t start_ = nullptr;
  cudaEvent_t stop_ = nullptr;
};

void run(const Settings& settings) {
  Loop loop(settings.mebibytes);
  const double upload_ms = loop.median_milliseconds([&] { loop.upload(); });
  const double overhead_ms = loop.median_milliseconds([&] { loop.launch(0); });
  const double target_ms = settings.kernel_us > 0 ? settings.kernel_us / 1e3 : upload_ms;
  const double wait_ms = std::max(0.0, target_ms - overhead_ms);
  const double kernel_ms = loop.median_milliseconds([&] { loop.launch(wait_ms); });

  const auto run_rounds = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      if (settings.tuned) {
        loop.tuned_round(wait_ms);
      } else {
        loop.upload();
        loop.launch(wait_ms);
      }
    }
  };
  run_rounds(kWarmUpRounds);
  const double loop_ms = loop.milliseconds([&] { run_rounds(settings.rounds); });

  std::printf("checksum %016" PRIx64 "\n", loop.checksum());
  std::fprintf(stderr, "by CUDA events: upload %.3f ms, kernel %.3f ms, loop %.3f ms (%d rounds)\n",
               upload_ms, kernel_ms, loop_ms, settings.rounds);
}

}  // namespace

int main(int argc, char** argv) {
  using examples::Number;
  Settings settings;
  const examples::Flag flags[] = {
      {"mebibytes", Number{&settings.mebibytes, 1, 16384}, "size of each upload"},
      {"rounds", Number{&settings.rounds, 1, 1000000}, "rounds to time"},
      {"kernel-us", Number{&settings.kernel_us, 0, 1000000},
       "the kernel's duration in microseconds; 0 matches the upload's"},
      {"tuned", &settings.tuned, "overlap by hand, with pinned double buffering"},
  };
  examples::parse_flags(argc, argv, "Times a loop of a blocking upload and a kernel.", flags);
  try {
    run(settings);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
    return 1;
  }
}

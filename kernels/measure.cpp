#include "kernels/measure.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "analysis/timeline/clock.hpp"

namespace gpuopt::kernels {
namespace {

using Words = std::span<std::uint32_t>;

// Several times the largest cache of any device.
constexpr std::uint64_t kUsualBytes = 512 << 20;
constexpr std::uint64_t kMostBytes = std::uint64_t{8} << 30;
constexpr std::uint64_t kBytesOfAThread = 256;
constexpr std::size_t kAllocationBytes = 16 << 20;
constexpr std::uint32_t kRounds = 4096;
constexpr std::uint32_t kChains = 8;
constexpr std::uint32_t kCpuLanes = 16;
constexpr double kShortestRunS = 0.02;
constexpr double kEnoughS = 0.5;

// The seconds for one of a batch. The batch grows until the clock and the wait at its end no longer
// matter; the first one only warms up.
double best_of(const std::function<void(std::uint32_t count)>& batch) {
  const auto time = [&](std::uint32_t count) {
    const std::uint64_t start_ns = timeline::now_ns();
    batch(count);
    return timeline::to_seconds(timeline::now_ns() - start_ns);
  };
  time(1);
  std::uint32_t count = 1;
  while (time(count) < kShortestRunS && count < 4096) count *= 4;
  double best = time(count);
  double spent = best;
  for (int run = 1; run < 3 || (spent < kEnoughS && run < 20); ++run) {
    const double seconds = time(count);
    best = std::min(best, seconds);
    spent += seconds;
  }
  return best / count;
}

double best_of_single(const std::function<void()>& once) {
  return best_of([&](std::uint32_t count) {
    while (count-- > 0) once();
  });
}

void expect(bool is_right, const std::string& what) {
  if (!is_right) throw WrongResult(what + " gave a wrong result");
}

std::uint32_t word_at(std::size_t index, std::uint32_t seed) {
  return static_cast<std::uint32_t>(index + seed) * 2654435761U;
}

void fill(Words words, std::uint32_t seed) {
  for (std::size_t index = 0; index < words.size(); ++index) words[index] = word_at(index, seed);
}

bool holds(Words words, std::uint32_t seed) {
  std::size_t index = 0;
  return std::ranges::all_of(words,
                             [&](std::uint32_t word) { return word == word_at(index++, seed); });
}

class Held {
 public:
  Held(Device& device, std::size_t bytes) : device_(device), buffer_(device.allocate(bytes)) {}
  ~Held() { device_.release(buffer_); }
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  operator Buffer() const { return buffer_; }

 private:
  Device& device_;
  Buffer buffer_;
};

class Bench {
 public:
  Bench(Device& device, std::size_t bytes)
      : device_(device),
        bytes_(bytes),
        host_(bytes / 4),
        data_(device, bytes),
        results_(device, bytes / kBytesOfAThread * 4) {
    const protocol::DeviceFactsRecord& facts = device.description.facts;
    is_cpu_ = facts.is_cpu != 0;
    group_threads_ = is_cpu_ ? 1 : std::clamp(facts.threads_per_block, 1U, 256U);
    groups_ = std::min(std::max(facts.multiprocessors, 1U) * 32,
                       static_cast<std::uint32_t>(bytes / kBytesOfAThread / group_threads_));
  }

  // Up, then down.
  std::pair<double, double> transfer_rates(Words host) {
    fill(host, ++seed_);
    const double up = best_of_single([&] { device_.upload(data_, host.data(), bytes_); });
    std::ranges::fill(host, 0);
    const double down = best_of_single([&] { device_.download(host.data(), data_, bytes_); });
    expect(holds(host, seed_), "a copy to the device and back");
    return {size() / up, size() / down};
  }
  std::pair<double, double> pageable_rates() { return transfer_rates(host_); }
  std::pair<double, double> pinned_rates() {
    const auto release = [this](void* host) { device_.release_pinned(host); };
    const std::unique_ptr<void, decltype(release)> host(device_.allocate_pinned(bytes_), release);
    return transfer_rates({static_cast<std::uint32_t*>(host.get()), host_.size()});
  }

  double allocation_s() {
    return best_of_single([&] { const Held block(device_, std::min(kAllocationBytes, bytes_)); });
  }

  double memory_rate() {
    renew_data();
    const auto words = static_cast<std::uint32_t>(host_.size());
    const std::uint32_t run = is_cpu_ ? (words / 64 + threads() - 1) / threads() : 1;
    const double seconds = time_of(wide(Kernel::kReadAll, words, run));
    const std::vector<std::uint32_t> sums = results(threads());
    expect(std::reduce(sums.begin(), sums.end()) == std::reduce(host_.begin(), host_.end()),
           "the kernel that reads memory");
    return size() / seconds;
  }

  double flops() {
    const std::uint32_t lanes = is_cpu_ ? kCpuLanes : 1;
    // A CPU has few threads, and its launches are slow.
    const std::uint32_t rounds = is_cpu_ ? kRounds * 16 : kRounds;
    const double seconds = time_of(wide(Kernel::kMultiplyAdd, rounds, 1));
    const std::uint32_t sum = lanes * (kChains * rounds + kChains * (kChains + 1) / 2);
    expect(std::ranges::count(results(threads()), sum) == threads(), "the arithmetic kernel");
    return 2.0 * kChains * rounds * lanes * threads() / seconds;
  }

  // In a row, then each with a wait.
  std::pair<double, double> launch_times() {
    std::uint32_t launched = 0;
    device_.upload(results_, &launched, sizeof launched);
    const auto batch = [&](std::uint32_t count) {
      launched += count;
      while (count-- > 0) device_.launch({Kernel::kCountLaunch, 1, 1, results_, data_, 0, 1});
      device_.finish();
    };
    const std::pair times(best_of(batch), best_of_single([&] { batch(1); }));
    expect(results(1).front() == launched, "the kernel that counts its launches");
    return times;
  }

  double rate_to(Device& peer) {
    renew_data();
    peer.select();
    const Held target(peer, bytes_);
    device_.select();
    const double seconds = best_of_single([&] { device_.copy_to(peer, target, data_, bytes_); });
    peer.select();
    std::ranges::fill(host_, 0);
    peer.download(host_.data(), target, bytes_);
    expect(holds(host_, seed_), "a copy to " + peer.description.key.pci_address);
    return size() / seconds;
  }

 private:
  double size() const { return static_cast<double>(bytes_); }
  std::uint32_t threads() const { return groups_ * group_threads_; }

  void renew_data() {
    fill(host_, ++seed_);
    device_.upload(data_, host_.data(), bytes_);
  }
  Launch wide(Kernel kernel, std::uint32_t count, std::uint32_t parameter) const {
    return {kernel, groups_, group_threads_, results_, data_, count, parameter};
  }
  double time_of(const Launch& launch) {
    return best_of([&](std::uint32_t count) {
      while (count-- > 0) device_.launch(launch);
      device_.finish();
    });
  }
  std::vector<std::uint32_t> results(std::size_t count) {
    std::vector<std::uint32_t> words(count);
    device_.download(words.data(), results_, count * 4);
    return words;
  }

  Device& device_;
  std::size_t bytes_;
  std::vector<std::uint32_t> host_;
  Held data_;
  Held results_;
  bool is_cpu_ = false;
  std::uint32_t group_threads_ = 0;
  std::uint32_t groups_ = 0;
  std::uint32_t seed_ = 0;
};

std::uint64_t buffer_bytes(const Description& device, std::uint64_t wanted_bytes) {
  const std::uint64_t bytes =
      wanted_bytes != 0
          ? std::min(wanted_bytes, kMostBytes)
          : std::min({kUsualBytes, device.memory_bytes / 4, device.largest_buffer_bytes});
  return bytes / kBytesOfAThread * kBytesOfAThread;
}

}  // namespace

Measured measure(Device& device, std::span<const std::unique_ptr<Device>> same_runtime,
                 std::uint64_t wanted_bytes) {
  Measured result{{device.description.key}};
  hardware::Profile& profile = result.profile;
  profile.buffer_bytes = buffer_bytes(device.description, wanted_bytes);
  device.select();
  Bench bench(device, profile.buffer_bytes);
  const auto attempt = [&](const char* what, const std::function<void()>& step) {
    try {
      step();
    } catch (const WrongResult&) {
      throw;
    } catch (const std::runtime_error& error) {
      result.gaps.push_back(std::string(what) + ": " + error.what());
    }
    device.select();
  };
  std::tie(profile.pageable_upload_bytes_per_s, profile.pageable_download_bytes_per_s) =
      bench.pageable_rates();
  attempt("pinned copies", [&] {
    std::tie(profile.pinned_upload_bytes_per_s, profile.pinned_download_bytes_per_s) =
        bench.pinned_rates();
  });
  attempt("allocation", [&] { profile.allocation_s = bench.allocation_s(); });
  attempt("kernels", [&] {
    device.load_kernels();
    profile.memory_bytes_per_s = bench.memory_rate();
    profile.flops = bench.flops();
    std::tie(profile.launch_s, profile.launch_and_wait_s) = bench.launch_times();
  });
  for (const std::unique_ptr<Device>& peer : same_runtime) {
    if (peer.get() == &device || profile.device.api == "opencl") continue;
    attempt("peer copies", [&] {
      profile.peer_bytes_per_s =
          std::max(profile.peer_bytes_per_s.value_or(0), bench.rate_to(*peer));
    });
  }
  return result;
}

}  // namespace gpuopt::kernels

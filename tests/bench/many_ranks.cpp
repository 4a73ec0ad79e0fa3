// usage: many_ranks FOLDER [NODES]
//
// Writes the recordings of a job with eight ranks on each node. Every rank has a device of its own,
// 200 kernels and 200 allocation sites. Rank 5's kernels take half as long again as the others'.

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "analysis/cluster/node_folders.hpp"

using namespace gpuopt;
using namespace gpuopt::timeline;

namespace {

constexpr std::uint64_t kSecond = 1'000'000'000;
constexpr std::uint64_t kRunNs = 3600 * kSecond;
constexpr std::uint32_t kKinds = 200;
constexpr std::uint64_t kCallsOfEach = 10'000;

void add_kind(std::uint32_t number, std::uint64_t start_ns, ProcessModel& process) {
  const std::string text = std::to_string(number);
  Patterns& patterns = process.patterns;
  patterns.sites.emplace_back(4, Frame{"at::native::operation_" + text + std::string(60, 'x'),
                                       "/src/aten/operation_" + text + ".cpp", number,
                                       "/env/lib/libtorch_cuda.so", number});
  patterns.kernels.push_back({"_Z" + text + std::string(200, 'k'), text + std::string(300, 'n')});
  const Activity calls{kCallsOfEach, kSecond, start_ns, start_ns + kRunNs};
  LaunchStats& launches = patterns.launches.emplace_back();
  launches.kernel = number;
  launches.calls = calls;
  launches.shapes.add({{1024, 1, 1}, {256, 1, 1}}, kCallsOfEach);
  launches.sites.add(number);
  AllocationStats& allocations = patterns.allocations.emplace_back();
  allocations.site = number;
  allocations.calls = calls;
  process.time.kernels.push_back({number, false, 100, 10 * kSecond});
}

ProcessModel rank_of(std::int32_t rank, std::uint64_t start_ns) {
  ProcessModel process;
  process.id = 1 + rank % 8;
  process.identity.pid = 100 + rank % 8;
  process.identity.rank = rank;
  process.identity.command = {"python", "train.py"};
  process.identity.start_ns = start_ns;
  process.ending = {EndKind::kExited, 0};
  process.end_ns = start_ns + kRunNs;
  for (const auto& counter : protocol::kCounters) process.totals.counters.emplace(counter.name, 0);
  process.totals.counters["totals.launches"] = kKinds * kCallsOfEach;
  process.totals.calls = {{"cudaLaunchKernel", {kKinds * kCallsOfEach, 0, kSecond}}};
  DeviceState& device = process.totals.devices.emplace_back();
  device.api = "cuda";
  device.live_bytes.peak = 1 << 30;
  device.uuid.back() = 1;
  std::memcpy(device.uuid.data(), &rank, sizeof rank);
  for (std::uint32_t number = 1; number <= kKinds; ++number) add_kind(number, start_ns, process);
  TimeModel& time = process.time;
  time.source = protocol::TimeSource::kEvents;
  time.first_ns = start_ns;
  time.last_ns = process.end_ns;
  time.bucket_ns = kRunNs / 255;
  time.launches = kKinds * kCallsOfEach;
  const std::vector<std::uint64_t> series(256, time.bucket_ns / 2);
  const std::uint64_t kernel_ns = (rank == 5 ? 3000 : 2000) * kSecond;
  time.devices.push_back({0, kernel_ns, 0, kernel_ns, series});
  time.streams.assign(4, {0, false, series, series});
  time.memory.assign(12, {1, series});
  return process;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return std::fputs("usage: many_ranks FOLDER [NODES]\n", stderr), 2;
  for (int node = 0; node < (argc > 2 ? std::atoi(argv[2]) : 128); ++node) {
    JobState job;
    job.host = "node" + std::to_string(node);
    job.final = true;
    job.clock_offset_ns = node * std::int64_t{1000 * kSecond};
    job.start_ns = kSecond + static_cast<std::uint64_t>(job.clock_offset_ns);
    job.as_of_ns = job.start_ns + kRunNs;
    const std::string folder = cluster::node_folder(argv[1], node == 0 ? "" : job.host + "-100");
    std::filesystem::create_directories(folder);
    const Recording recording(folder);
    recording.create();
    for (int local = 0; local < 8; ++local) {
      const ProcessModel process = rank_of(8 * node + local, job.start_ns);
      recording.save(process);
      job.process_ids.push_back(process.id);
    }
    recording.save(job);
  }
}

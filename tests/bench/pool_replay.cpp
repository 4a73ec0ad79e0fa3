// usage: pool_replay JOB_FOLDER
//
// Replays the device allocations of a job's first process through the pool's policy, with the
// default limit and decay, and prints what was held.

#include <algorithm>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "analysis/timeline/recording.hpp"
#include "interpose/optimize/block_cache.hpp"
#include "interpose/protocol/options.hpp"

namespace {

using namespace gpuopt;
using protocol::Effect;

struct Level {
  std::uint64_t now = 0;
  std::uint64_t peak = 0;

  void add(std::uint64_t bytes) { peak = std::max(peak, now += bytes); }
};

class Replay {
 public:
  explicit Replay(std::uint64_t device_bytes) : limit_(options_.pool_limit.resolve(device_bytes)) {}

  void allocate(std::uint64_t bytes) {
    hits_.push_back(cache_.take({bytes, 0}).has_value());
    live_.add(bytes);
    by_size_[bytes].add(bytes);
    held_peak_ = std::max(held_peak_, live_.now + cache_.bytes());
  }

  void release(std::uint64_t bytes, std::uint64_t time_ns) {
    live_.now -= bytes;
    by_size_[bytes].now -= bytes;
    std::vector<optimize::CachedBlock> removed =
        cache_.remove_cached_before(time_ns - std::min(time_ns, options_.pool_decay_ns));
    if (cache_.note_free({bytes, 0}) && cache_.make_room(bytes, limit_, time_ns, removed))
      cache_.put({{bytes, 0}, ++handles_, time_ns});
    cached_peak_ = std::max(cached_peak_, cache_.bytes());
  }

  nlohmann::json result() const {
    std::uint64_t least = 0;
    for (const auto& [bytes, level] : by_size_) least += level.peak;
    const auto steady = hits_.begin() + static_cast<std::ptrdiff_t>(hits_.size() / 2);
    return {{"held", held_peak_},
            {"least", least},
            {"program", live_.peak},
            {"cached", cached_peak_},
            {"limit", limit_},
            {"later_allocations", hits_.end() - steady},
            {"later_hits", std::count(steady, hits_.end(), true)}};
  }

 private:
  protocol::Options options_;
  std::uint64_t limit_;
  optimize::BlockCache cache_;
  std::vector<bool> hits_;
  std::map<std::uint64_t, Level> by_size_;
  Level live_;
  std::uint64_t held_peak_ = 0;
  std::uint64_t cached_peak_ = 0;
  std::uint64_t handles_ = 0;
};

void replay_job(const std::string& folder) {
  const timeline::Recording recording(folder);
  const timeline::ProcessModel process = recording.load().processes.at(0);
  std::vector<timeline::CallEvent> calls;
  recording.read_events(process.id, [&](const timeline::Event& event) {
    const auto* call = std::get_if<timeline::CallEvent>(&event);
    if (call != nullptr && (call->effect == Effect::kAllocate || call->effect == Effect::kFree) &&
        call->details[1] != 0 &&
        call->details[2] == static_cast<std::uint64_t>(protocol::MemoryKind::kDevice)) {
      calls.push_back(*call);
    }
  });
  std::ranges::stable_sort(calls, {}, &timeline::CallEvent::start_ns);
  Replay replay(process.totals.devices.at(0).total_bytes);
  for (const timeline::CallEvent& call : calls) {
    if (call.effect == Effect::kAllocate) {
      replay.allocate(call.details[1]);
    } else {
      replay.release(call.details[1], call.start_ns);
    }
  }
  std::cout << replay.result() << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: pool_replay JOB_FOLDER");
  replay_job(argv[1]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

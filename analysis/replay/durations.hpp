#pragma once

#include <array>
#include <map>
#include <optional>

#include "analysis/replay/window.hpp"
#include "analysis/timeline/memo.hpp"

namespace gpuopt::replay {

// How long the device takes for a launch or a copy, judged by the samples of its like.
class Durations {
 public:
  void add(const protocol::DeviceTimeRecord& sample, std::uint32_t kernel);
  void estimate(Window& window);

 private:
  struct Samples {
    std::array<Nanos, 16> recent{};
    std::uint64_t count = 0;
    std::optional<Nanos> typical{};

    void add(Nanos sample) {
      recent[count++ % recent.size()] = sample;
      typical.reset();
    }
  };
  struct Readings {
    Samples as_taken;
    Samples if_idle;
  };
  struct Estimate {
    bool exists = false;
    Nanos as_taken = 0;  // both for each unit of the scale
    Nanos if_idle = 0;
  };
  // A kernel and its threads, or a sort of copy and the logarithm of its size.
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  static Nanos typical(Samples& samples, double scale);
  Readings* readings_for(const Key& key);
  Estimate estimate_for(const Key& key, double scale);

  std::map<Key, Readings> samples_;
  timeline::Memo<Estimate, 256> estimates_;
};

}  // namespace gpuopt::replay

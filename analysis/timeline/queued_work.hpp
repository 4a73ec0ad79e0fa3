#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "analysis/timeline/job_model.hpp"

namespace gpuopt::timeline {

// Counts the launches and copies that no wait is known to have covered. The device is never asked,
// so the counts are upper bounds.
class QueueTally {
 public:
  // For a call that succeeded. Its number always has the same name.
  void add(const protocol::CallRecord& call, std::string_view name);
  QueuedWork total() const;

 private:
  struct Queue {
    std::uint8_t device;
    std::uint64_t stream;
    QueuedWork work{};
    std::uint64_t last_ns = 0;
  };

  enum class Covers : std::uint8_t { kNotKnown, kEvent, kStream, kDevice };

  Covers cover_of(std::uint16_t wait, std::string_view name);
  Queue& queue_of(const protocol::CallRecord& call);
  void drain(const protocol::CallRecord& wait, bool whole_device);

  std::vector<Queue> queues_;
  std::vector<Covers> covers_;  // by call
};

}  // namespace gpuopt::timeline

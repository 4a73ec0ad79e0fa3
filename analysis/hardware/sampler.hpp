#pragma once

#include <memory>
#include <vector>

#include "analysis/timeline/job_model.hpp"

namespace gpuopt::hardware {

// Reads the sensors of a job's devices on a thread of its own. Nobody waits long for that thread:
// NVML can take seconds to start, and hangs on a device that has failed.
class Sampler {
 public:
  // A period of 0 reads nothing.
  Sampler(std::uint64_t period_ns, std::uint64_t lasting_ns);
  ~Sampler();
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  // From now on, those on which the process has held memory.
  void follow_devices_of(const timeline::ProcessModel& process);
  std::vector<timeline::SensorLog> logs() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace gpuopt::hardware

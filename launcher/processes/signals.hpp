#pragma once

#include <vector>

#include "analysis/timeline/job_model.hpp"
#include "interpose/protocol/raw_system.hpp"

namespace gpuopt::processes {

// Sends nothing, and gives false, unless the pid is still that very process, and it is this user's.
bool send_signal(const timeline::LivingProcess& process, int signal);

// SIGTERM. One that is stopped must run, too, to take it. Parents come first in the list.
void terminate(const std::vector<timeline::LivingProcess>& processes);

// Stops processes, and continues them when it goes. Should this process be killed or stopped
// meanwhile, a guard process of its own continues them.
class Freeze {
 public:
  // Throws std::system_error when there can be no guard.
  Freeze();
  ~Freeze();
  Freeze(const Freeze&) = delete;
  Freeze& operator=(const Freeze&) = delete;

  // Gives how many it had not been given before. One that someone else has stopped stays stopped.
  std::size_t add(const std::vector<timeline::LivingProcess>& processes);
  // Every thread of each has stopped. One that is inside a long write stops only after it.
  bool holds() const;

 private:
  protocol::Descriptor to_guard_;
  pid_t guard_ = 0;
  std::vector<timeline::LivingProcess> given_;
  std::vector<timeline::LivingProcess> stopped_;
};

}  // namespace gpuopt::processes

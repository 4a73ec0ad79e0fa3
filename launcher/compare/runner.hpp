#pragma once

#include <functional>
#include <string>
#include <vector>

#include "launcher/compare/input.hpp"
#include "launcher/compare/supervisor.hpp"

namespace gpuopt::compare {

// A private temporary folder, which goes with all that it holds.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::string operator/(const char* name) const { return path_ + '/' + name; }

 private:
  std::string path_;
};

// Runs the program under gpuopt-run. Its members may throw Interrupted.
class Runner {
 public:
  // on_waiting is told, again and again, what is holding things up.
  Runner(std::vector<std::string> command, std::function<void(const char*)> on_waiting);

  Run run(Mode mode, bool is_checking);
  // The end of the latest run's stderr.
  std::vector<std::string> last_error_lines() const;
  // Processes that outlived their run, and were ended.
  std::size_t leftovers() const { return leftovers_; }

 private:
  std::vector<std::string> command_;
  std::function<void(const char*)> on_waiting_;
  std::string launcher_;
  // In this order, so that the processes end first, then their folder goes, then signals return.
  HeldSignals signals_;
  Scratch scratch_;
  Supervisor supervisor_{signals_, scratch_ / "out"};
  Input input_;
  std::size_t leftovers_ = 0;
  // After the signals are held, which any thread of NVML's then inherits.
  std::vector<hardware::Card> cards_;
};

}  // namespace gpuopt::compare

#pragma once

#include "analysis/replay/window.hpp"

namespace gpuopt::replay {

// Gives each op its innermost named range, and adds up what was done inside each range.
class Regions {
 public:
  void add(Window& window, std::vector<timeline::Region>& regions);

 private:
  struct Open {
    std::uint64_t id;  // 0 for one on its thread's stack
    std::uint16_t region;
    Nanos start;
  };

  void begin(const Mark& mark, std::vector<timeline::Region>& regions);
  void end(const Mark& mark, std::vector<timeline::Region>& regions);

  std::vector<std::vector<Open>> open_;  // by the thread that began them
};

}  // namespace gpuopt::replay

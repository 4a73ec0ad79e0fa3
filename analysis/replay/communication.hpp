#pragma once

#include "analysis/replay/window.hpp"

namespace gpuopt::replay {

// Adds up a reconstructed window's collectives and peer copies, and how much of them other kernels
// on the same device hid.
void add_communication(const Window& window, timeline::TimeModel& time);

}  // namespace gpuopt::replay

#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gpuopt::devices {

inline constexpr std::uint64_t kLeastBufferBytes = 64 << 10;

struct CalibrateOptions {
  std::vector<std::string> devices;  // empty for all
  std::string api;
  std::uint64_t buffer_bytes = 0;
  bool json = false;
};

void show_devices(bool json);
// Gives the exit status.
int calibrate(const CalibrateOptions& options);

}  // namespace gpuopt::devices

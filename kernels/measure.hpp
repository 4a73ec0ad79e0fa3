#pragma once

#include <span>
#include <stdexcept>

#include "kernels/device.hpp"

namespace gpuopt::kernels {

// The device has computed or copied something wrongly, so none of its figures counts.
class WrongResult : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Measured {
  hardware::Profile profile;
  std::vector<std::string> gaps{};  // why figures are missing
};

// Each figure is the best of several runs, by the host's clock. wanted_bytes is 0 for the default.
// Throws WrongResult, or std::runtime_error for a device that cannot be used at all.
Measured measure(Device& device, std::span<const std::unique_ptr<Device>> same_runtime,
                 std::uint64_t wanted_bytes);

}  // namespace gpuopt::kernels

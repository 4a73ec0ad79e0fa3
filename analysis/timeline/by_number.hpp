#pragma once

#include <cstdint>
#include <vector>

namespace gpuopt::timeline {

// A value for each site or kernel, by the number that the Aggregator gave it. Those are small, but
// for the two at the top of the range, such as kOverflow.
template <typename Value>
class ByNumber {
 public:
  Value& at(std::uint32_t number) {
    const std::uint32_t index = number + 2;  // wraps those two
    if (index >= values_.size()) [[unlikely]]
      values_.resize(index + 1);
    return values_[index];
  }

 private:
  std::vector<Value> values_;
};

}  // namespace gpuopt::timeline

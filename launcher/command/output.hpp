#pragma once

// What the commands tell their caller.

#include <cerrno>
#include <cstdio>
#include <string>
#include <system_error>

#include "analysis/checkpoint/verdict.hpp"

namespace gpuopt::command {

enum ExitStatus : int {
  kSuccess = 0,
  kFailure = 1,
  kUsageFailure = 2,
  kUnsafe = 3,
  kUnknown = 4,
  kTimedOut = 5,
  kKilledUnsafely = 6,
  kModeDiffers = 7,
  kNotComparable = 8,
  kProgramFailed = 9,
  kNoGpuCall = 10,
  kAtFault = 11,
};

inline ExitStatus exit_status_of(checkpoint::Verdict verdict) {
  if (verdict == checkpoint::Verdict::kSafe) return kSuccess;
  return verdict == checkpoint::Verdict::kUnsafe ? kUnsafe : kUnknown;
}

inline void print(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write to stdout");
  }
}

}  // namespace gpuopt::command

#pragma once

// The one table of settings. It yields gpuopt-run's flags, the GPUOPT_* variables, --help and the
// reference page. Nothing here allocates or throws, because it also runs inside the user's process.

#include <cstdint>
#include <span>
#include <string_view>

#include "interpose/protocol/records.hpp"

namespace gpuopt::protocol {

enum class Mode : std::uint32_t { kOff, kObserve, kSafe, kFast };

constexpr bool optimises(Mode mode) {
  return mode == Mode::kSafe || mode == Mode::kFast;
}

enum class OverlapMode { kOff, kOn, kVerify };
enum class Timing { kOff, kEvents, kCupti };
enum class ReuseFill { kZero, kNone, kPoison };
inline constexpr std::uint8_t kPoisonByte = 0xa5;

enum class Readers : std::uint8_t { kOwner, kGroup, kEveryone };

// A size in bytes, or a share of the device's memory ("25%").
struct MemoryLimit {
  std::uint64_t bytes = 0;
  double share = 0;

  std::uint64_t resolve(std::uint64_t total_bytes) const {
    return share > 0 ? static_cast<std::uint64_t>(share * static_cast<double>(total_bytes)) : bytes;
  }
};

// Where each alert is raised; 0 is never. Shares are in thousandths. Recordings store them.
struct AlertLimits {
  std::uint64_t utilisation = 700;
  std::uint64_t utilisation_for_ns = 300'000'000'000;
  std::uint64_t memory = 950;
  std::uint64_t millicelsius = 85'000;
  std::uint64_t power = 1200;         // of the baseline's
  std::uint64_t communication = 200;  // of the compute time
  std::uint64_t straggler = 200;      // above the other ranks
};

// The views point into the text that was parsed.
struct Options {
  Mode mode = Mode::kSafe;
  std::string_view out = "gpuopt-out";
  std::string_view job{};
  std::string_view checkpoint{};
  LogLevel log = LogLevel::kWarning;
  bool pool = true;
  MemoryLimit pool_limit{.share = 0.1};
  std::uint64_t pool_decay_ns = 10'000'000'000;
  ReuseFill pool_fill = ReuseFill::kZero;
  OverlapMode overlap = OverlapMode::kOn;
  Timing timing = Timing::kEvents;
  bool nvtx = false;
  std::uint64_t record_limit = 256ULL << 20;
  bool summary = true;
  bool hash_downloads = false;
  std::uint64_t sensor_period_ns = 1'000'000'000;  // 0 is off
  AlertLimits alerts{};
  std::string_view baseline{};
  std::string_view metrics_dir{};
  std::string_view profiles{};
  Readers readers = Readers::kOwner;
};

struct OptionSpec {
  const char* flag;      // "pool-limit"
  const char* variable;  // "GPUOPT_POOL_LIMIT"
  const char* value_name;
  const char* expected;  // completes "expected ..."
  const char* default_text;
  const char* help;
  bool (*parse)(std::string_view text, Options& options);  // leaves options alone on failure
};

std::span<const OptionSpec> option_table();

// Reads every variable that is set and not empty. A bad value is reported and keeps its default.
// A privileged process reads none, and is in the mode off.
Options options_from_environment(void (*on_bad_value)(const OptionSpec& option, const char* text));

}  // namespace gpuopt::protocol

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/timeline/job_model.hpp"

namespace gpuopt::replay {
class Edits;
struct Window;
}  // namespace gpuopt::replay

namespace gpuopt::findings {

enum class Target : std::uint8_t { kCuda, kRocm, kOpenCl, kMetal };

// In one platform's terms. The snippets have up to four short lines each.
struct Advice {
  std::string_view fix;
  std::string_view before;
  std::string_view after;
};

struct Range {
  double low = 0;
  double high = 0;
};

enum class Basis : std::uint8_t {
  kRecorded,  // the calls show the fault
  kSampled,   // samples of contents or of device time do
  kStatic,    // estimated from the kernel's code
  kSensors,   // the devices' sensors do
};

struct Rule;

struct Finding {
  const Rule* rule = nullptr;
  std::string subject{};   // tells a rule's findings apart, as a kernel's name does
  std::string evidence{};  // whole sentences
  std::vector<timeline::Site> sites{};
  Basis basis = Basis::kRecorded;
  std::optional<Range> saving_s{};
  std::optional<std::uint64_t> saving_bytes{};  // of the peak
  std::string handled{};                        // what gpuopt already does about it
  std::vector<std::string> details{};           // the arithmetic, for the deepest explanation
  double weight = 0;                            // orders a rule's findings that have no saving
  std::uint32_t processes = 1;
  std::vector<std::string> kernels{};
  std::vector<std::string> regions{};
  bool is_urgent = false;  // it ranks above any saving
  double span_s = 0;       // of the process whose saving it is
  std::optional<Range> wasted_joules{};
  bool holds_now = false;  // an alert's condition, at the latest reading
};

struct Rule {
  std::string_view name;
  std::string_view title;
  std::string_view reason;       // why the hardware makes it slow
  std::array<Advice, 4> advice;  // by Target
  // Runs on a stored model, whose indices and enumerators it must not trust.
  void (*find)(const timeline::ProcessModel& process, std::vector<Finding>& found) = nullptr;
  // Takes the fault out of a stretch of the timeline, so that a replay can price it.
  void (*edit)(const replay::Window& window, replay::Edits& edits) = nullptr;
  // An alert has this in place of find: it judges the whole job, also while that runs.
  std::optional<Finding> (*alert)(const timeline::JobView& job) = nullptr;
};

std::span<const Rule* const> kernel_rules();

}  // namespace gpuopt::findings

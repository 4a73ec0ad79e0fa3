#pragma once

#include <string>
#include <string_view>

#include "analysis/timeline/job_model.hpp"

namespace gpuopt::checkpoint {

// In rising order of concern.
enum class Verdict { kSafe, kUnknown, kUnsafe };

std::string_view name_of(Verdict verdict);

struct Judgement {
  Verdict verdict = Verdict::kUnknown;
  std::string reason;
  bool naming_would_help = false;  // GPUOPT_CHECKPOINT could settle it
};

// Safe only when nothing speaks against it.
Judgement judge_kill(const timeline::JobView& job);

// A launcher that cannot be seen into hides little when its children can be.
bool nothing_was_seen(const timeline::JobView& job);

// Two of its living roots have the same rank, or none; or two nodes run the same rank.
bool holds_separate_programs(const timeline::JobView& job);

// What a kill does to that save, as a clause.
std::string effect_of_kill(const timeline::UnfinishedSave& save);

}  // namespace gpuopt::checkpoint

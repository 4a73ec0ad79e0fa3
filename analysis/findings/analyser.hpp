#pragma once

#include "analysis/replay/accounts.hpp"
#include "analysis/replay/blocks.hpp"
#include "analysis/replay/charts.hpp"
#include "analysis/replay/contents.hpp"
#include "analysis/replay/durations.hpp"
#include "analysis/replay/hook_time.hpp"
#include "analysis/replay/intake.hpp"
#include "analysis/replay/regions.hpp"
#include "analysis/replay/schedule.hpp"
#include "analysis/replay/steps.hpp"

namespace gpuopt::findings {

// Keeps one process's TimeModel as its records come, a window of calls at a time, in bounded
// memory.
class Analyser {
 public:
  explicit Analyser(timeline::ProcessModel& process);

  void add_call(const protocol::CallRecord& call, const timeline::CallNumbers& numbers,
                std::uint32_t thread);
  // False if the record is malformed.
  bool add_record(protocol::RecordType type, timeline::Bytes record, std::uint32_t thread,
                  const timeline::Aggregator& names);

  // Analyses the calls that have waited long enough. True if the model changed.
  bool catch_up();
  void finish();

 private:
  void analyse(bool all, bool is_last);
  void describe_devices();
  void find_step();
  void apply_rules(const replay::Schedule& before);

  timeline::ProcessModel& process_;
  replay::Window window_;
  replay::Arrivals arrivals_{window_};
  replay::Intake intake_;
  replay::Durations durations_;
  replay::HookTime hook_time_;
  replay::Contents contents_;
  replay::Blocks blocks_;
  replay::Schedule schedule_;
  replay::Regions regions_;
  replay::StepFinder steps_;
  replay::Accounts accounts_;
  replay::Charts charts_;
  std::uint64_t windows_ = 0;
  std::uint64_t windows_at_last_search_ = 0;  // for a step
  std::uint64_t waiting_since_ns_ = 0;
};

}  // namespace gpuopt::findings

#include "analysis/checkpoint/kill_impact.hpp"

#include <deque>

#include "analysis/timeline/queued_work.hpp"
#include "tests/support/catch.hpp"

using namespace gpuopt;
using namespace gpuopt::timeline;
using checkpoint::Verdict;

namespace {

constexpr std::uint64_t kSecond = 1'000'000'000;

// Runs from second 10, and it is now second 100.
struct Job {
  Job() {
    state.start_ns = 10 * kSecond;
    state.as_of_ns = 100 * kSecond;
    state.running = true;
  }

  ProcessModel& add_process(std::uint64_t launches, std::uint64_t first_s, std::uint64_t last_s) {
    ProcessModel& process = processes.emplace_back();
    process.id = processes.size();
    process.identity.start_ns = first_s * kSecond;
    process.totals.counters["totals.launches"] = launches;
    process.totals.calls.push_back({"launch", {launches}});
    process.patterns.launches.emplace_back().calls = {launches, 0, first_s * kSecond,
                                                      last_s * kSecond};
    process.totals.devices.push_back({"cuda", "GPU", {}, 0, false, {1000, 1000}, {30, 30}});
    return process;
  }

  static void end(ProcessModel& process, std::uint64_t second) {
    process.ending.kind = EndKind::kKilled;
    process.end_ns = second * kSecond;
  }

  // By the first process, from second 60 to 70.
  void save() {
    state.checkpoints.last = {"/a.pt", 1, 60 * kSecond, 70 * kSecond, 400, 1, {}, true};
  }

  checkpoint::KillImpact impact() const {
    JobView view{state, {}};
    for (const ProcessModel& process : processes) view.processes.push_back(&process);
    return checkpoint::assess_kill(view);
  }

  JobState state;
  std::deque<ProcessModel> processes;
};

}  // namespace

TEST_CASE_METHOD(Job,
                 "without a checkpoint all work is at risk, and none is said to have been seen") {
  add_process(500, 10, 100);
  CHECK(impact().verdict == Verdict::kUnsafe);
  CHECK(impact().reason.starts_with("no checkpoint was seen"));
  CHECK(impact().work_at_risk_s == 90.0);
  CHECK(impact().launches_at_risk == 500U);
}

TEST_CASE_METHOD(Job, "work counts from the start of the save, and an unchecked file is not safe") {
  add_process(500, 10, 100);
  save();
  CHECK(impact().verdict == Verdict::kUnknown);
  CHECK(impact().gpu_hours_at_risk == 40.0 / 3600);
  CHECK(impact().work_at_risk_s == 40.0);
  CHECK(impact().checkpoint_age_s == 30.0);
  CHECK(impact().launches_at_risk == 100U);
}

TEST_CASE_METHOD(Job, "other processes' launches are counted only where they are known") {
  add_process(500, 10, 100);
  add_process(7, 10, 50);
  add_process(9, 80, 100);
  save();
  CHECK(impact().launches_at_risk == 109U);
  add_process(11, 10, 100);
  CHECK_FALSE(impact().launches_at_risk);
}

TEST_CASE_METHOD(Job, "memory is held by the processes alive now, or at the job's end") {
  end(add_process(1, 10, 20), 20);
  add_process(1, 30, 100);
  add_process(1, 30, 100);
  REQUIRE(impact().memory.size() == 1);
  CHECK(impact().memory[0].program_bytes == 2000);
  CHECK(impact().memory[0].gpuopt_bytes == 60);
  end(processes[1], 100);
  end(processes[2], 100);
  state.running = false;
  CHECK(impact().memory[0].program_bytes == 2000);
}

TEST_CASE_METHOD(Job, "nothing is claimed of a program that could not be seen") {
  processes.emplace_back().ending.kind = EndKind::kUnseen;
  CHECK_FALSE(impact().work_at_risk_s);
  CHECK_FALSE(impact().launches_at_risk);
}

TEST_CASE_METHOD(Job, "records lost since the last save began take its safety away") {
  add_process(1, 10, 100).patterns.bad_records = 1;
  CHECK(impact().verdict == Verdict::kUnknown);
  save();
  state.checkpoints.last->doubt.clear();
  state.checkpoints.records_lost_ns = 59 * kSecond;
  CHECK(impact().verdict == Verdict::kSafe);
  state.checkpoints.records_lost_ns = 61 * kSecond;
  CHECK(impact().verdict == Verdict::kUnknown);
}

TEST_CASE_METHOD(Job, "a device that processes share counts once in GPU-hours") {
  end(add_process(1, 10, 20), 20);
  add_process(1, 40, 100);
  add_process(1, 50, 100);
  CHECK(impact().gpu_hours_at_risk == 70.0 / 3600);
}

TEST_CASE_METHOD(Job, "the next save follows from the rhythm, until it is late") {
  add_process(1, 10, 100);
  save();
  state.checkpoints.recent = {{60 * kSecond, 70 * kSecond, 1000}};
  CHECK_FALSE(impact().rhythm.next);
  state.checkpoints.recent.insert(state.checkpoints.recent.begin(),
                                  {10 * kSecond, 20 * kSecond, 500});
  const checkpoint::NextSave next = impact().rhythm.next.value_or(checkpoint::NextSave{});
  CHECK(next.likely_s == 20.0);
  CHECK((next.low_s < 20 && next.high_s > 20));
  CHECK(impact().rhythm.saving_share == 0.2);
  CHECK(impact().steps_at_risk == 300U);
  state.as_of_ns = 130 * kSecond;
  CHECK_FALSE(impact().rhythm.next);
  CHECK_FALSE(impact().rhythm.overdue);
  state.as_of_ns = 170 * kSecond;
  CHECK(impact().rhythm.overdue);
}

TEST_CASE("work stays queued until a wait is known to have covered it") {
  QueueTally tally;
  std::uint16_t number = 0;
  const auto add = [&](protocol::Effect effect, std::uint64_t stream, const char* name) {
    protocol::CallRecord call{};
    call.call = number++;
    call.effect = effect;
    call.stream = stream;
    tally.add(call, name);
  };
  add(protocol::Effect::kLaunch, 5, "cuLaunchKernel");
  add(protocol::Effect::kLaunch, 6, "cuLaunchKernel");
  add(protocol::Effect::kCopy, 6, "cuMemcpyAsync");
  add(protocol::Effect::kWait, 5, "cuEventSynchronize");
  CHECK(tally.total().launches == 2);
  add(protocol::Effect::kWait, 5, "cuStreamSynchronize");
  CHECK((tally.total().launches == 1 && tally.total().transfers == 1));
  add(protocol::Effect::kWait, 0, "cudaDeviceSynchronize");
  CHECK(tally.total().launches + tally.total().transfers == 0);
}

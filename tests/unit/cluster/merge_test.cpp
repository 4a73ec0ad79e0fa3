#include "analysis/cluster/merge.hpp"

#include <random>

#include "analysis/checkpoint/kill_impact.hpp"
#include "analysis/replay/communication.hpp"
#include "launcher/run/torchrun.hpp"
#include "tests/support/catch.hpp"

using namespace gpuopt;
using checkpoint::Verdict;
using cluster::Part;

namespace {

constexpr std::uint64_t kSecond = 1'000'000'000;

// Its clock is ahead of the first node's by so many seconds, and it has run from 100 s to 1000 s.
struct Node : Part {
  Node(const std::string& host, std::int64_t ahead_s) : Part{host} {
    job.state.host = host;
    job.state.running = true;
    job.state.clock_offset_ns = ahead_s * std::int64_t{kSecond};
    job.state.start_ns = own(100);
    job.state.as_of_ns = own(1000);
  }
  std::uint64_t own(std::uint64_t second) const {
    return second * kSecond + static_cast<std::uint64_t>(job.state.clock_offset_ns);
  }
  Node& saves(std::uint64_t second, std::optional<std::uint64_t> step = {}) {
    timeline::CheckpointState& state = job.state.checkpoints;
    state.any_seen = true;
    state.recent.push_back({own(second), own(second) + kSecond / 10, step});
    state.last = {.path = name,
                  .started_ns = own(second),
                  .finished_ns = own(second) + kSecond / 10,
                  .step = step,
                  .check = "structure",
                  .doubt = ""};
    return *this;
  }
};

checkpoint::KillImpact impact_of(std::vector<Part> parts) {
  return checkpoint::assess_kill(cluster::merge_parts(std::move(parts)).view());
}

std::string key_of(std::vector<const char*> command) {
  command.push_back(nullptr);
  return run::rendezvous_key(command.data());
}

}  // namespace

TEST_CASE("work at risk counts from the earliest start of a save, whatever the clocks read") {
  const auto impact = impact_of({Node("a", 0).saves(900), Node("b", 86400).saves(898),
                                 Node("c", -50).saves(901), Node("never saves", 7)});
  CHECK(impact.verdict == Verdict::kSafe);
  CHECK(impact.work_at_risk_s == 102);
}

TEST_CASE("saves without a step are matched by time, unless they come too often for that") {
  const auto verdict = [](std::uint64_t interval, std::uint64_t lag) {
    return impact_of({Node("a", 0).saves(500).saves(500 + interval),
                      Node("b", 30).saves(500).saves(500 + interval + lag)})
        .verdict;
  };
  CHECK(verdict(100, 2) == Verdict::kSafe);
  CHECK(verdict(100, 60) != Verdict::kSafe);
  CHECK(verdict(1, 0) == Verdict::kUnknown);
}

TEST_CASE("a node whose part has gone leaves the job without a checkpoint") {
  Node lost("b", 0);
  lost.saves(900, 5).job.state.checkpoints.last.reset();
  const auto impact = impact_of({Node("a", 0).saves(900, 5), lost});
  CHECK(impact.verdict == Verdict::kUnsafe);
  CHECK(impact.work_at_risk_s == 900);
}

TEST_CASE("a job is safe exactly when no node is behind, saving, in doubt or quiet") {
  std::mt19937 random(6);
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<Part> parts;
    bool is_sound = true;
    const std::uint64_t count = 2 + random() % 5;
    const bool has_steps = random() % 2 == 0;
    for (std::uint64_t index = 0; index < count; ++index) {
      Node node(std::to_string(index),
                index == 0 ? 0 : static_cast<std::int64_t>(random() % 99999));
      const std::uint64_t fault = random() % 20;
      const bool is_behind = fault == 0 && index != 0;
      for (std::uint64_t save = 1; save <= (is_behind ? 2 : 3); ++save)
        node.saves(200 * save + random() % 5, has_steps ? std::optional(save) : std::nullopt);
      timeline::CheckpointState& saves = node.job.state.checkpoints;
      if (fault == 1) saves.unfinished = {"next", node.own(990)};
      if (fault == 2) saves.broken = {"next", "it is short"};
      if (fault == 3 && saves.last) saves.last->doubt = "it has changed";
      if (fault == 4) saves.records_lost_ns = node.own(700);
      node.is_quiet = fault == 5;
      is_sound &= !is_behind && (fault == 0 || fault > 5);
      parts.push_back(node);
    }
    CAPTURE(trial);
    CHECK((impact_of(parts).verdict == Verdict::kSafe) == is_sound);
  }
}

TEST_CASE("a collective is hidden once by the kernels beside it, and only on its own device") {
  replay::Window window;
  const auto add = [&](double start, double end, bool is_collective, std::uint8_t device = 0) {
    window.ops.push_back({.device = device,
                          .is_collective = is_collective,
                          .work = end - start,
                          .device_start = start,
                          .device_end = end});
  };
  add(100, 200, true);
  add(90, 120, false);
  add(110, 130, false);
  add(190, 300, false);
  add(0, 300, false, 1);
  window.select();
  timeline::TimeModel time;
  replay::add_communication(window, time);
  REQUIRE(time.devices.size() == 1);
  CHECK(time.devices[0].collective_ns == 100);
  CHECK(time.devices[0].hidden_ns == 40);
}

TEST_CASE("scaling is strong unless each device does the same work and is no faster") {
  const timeline::RunSummary few{
      .has_ended = true, .duration_ns = 800, .devices = 2, .threads_per_device = 1000};
  const auto efficiency = [&](std::uint64_t duration, std::uint64_t threads) {
    const timeline::RunSummary many{
        .has_ended = true, .duration_ns = duration, .devices = 8, .threads_per_device = threads};
    const auto both_ways = {efficiency_of(many, few, {}), efficiency_of(few, many, {})};
    const double share = both_ways.begin()->value_or(timeline::Efficiency()).share;
    CHECK(both_ways.begin()[1].value_or(timeline::Efficiency()).share == share);
    return share;
  };
  CHECK(efficiency(250, 250) == 0.8);
  CHECK(efficiency(1000, 1000) == 0.8);
  CHECK(efficiency(250, 1000) == 0.8);  // a grid that does not follow the work
  CHECK_FALSE(efficiency_of(few, few, {}));
}

TEST_CASE("torchruns on several nodes are named by their rendezvous") {
  CHECK(key_of({"/env/bin/torchrun", "--nnodes", "2", "--master_addr=n0", "train.py"}) ==
        "torchrun-n0:29500");
  CHECK(key_of({"python3", "-u", "-m", "torch.distributed.run", "--no-python", "--nnodes=1:4",
                "--rdzv-id", "7", "--rdzv_endpoint", "n0:1", "x"}) == "torchrun-n0:1-7");
  CHECK(key_of({"torchrun", "--nproc-per-node", "8", "train.py", "--nnodes", "2"}).empty());
  CHECK(key_of({"python", "train.py", "--nnodes", "2"}).empty());
  CHECK(key_of({"torchrun", "--nnodes"}).empty());
}

// An input is a job's state, a process's state and its events, with kSeparator between them. A part
// that does not begin as a file does is framed as one, so that mutations get past the checksums.

#include <algorithm>
#include <fstream>

#include "analysis/report/perfetto_view.hpp"
#include "analysis/report/saved_job.hpp"
#include "analysis/report/status_view.hpp"
#include "analysis/report/views.hpp"
#include "analysis/timeline/block_file.hpp"
#include "analysis/timeline/state_codec.hpp"
#include "tests/unit/fuzz/target.hpp"

namespace gpuopt::fuzz {
namespace {

using namespace timeline;
using protocol::Effect;

constexpr const char* kSeparator = "<next>";

// Its verdict is safe.
JobState full_job() {
  JobState job{"node", protocol::Mode::kSafe, false, 1, 9000, 5, true, {}, {}, {1}};
  job.checkpoints.last = {.path = "/run/a.pt",
                          .writer = 1,
                          .started_ns = 700,
                          .finished_ns = 800,
                          .launches_at_start = 1,
                          .bytes = 9,
                          .step = 2,
                          .format = "torch",
                          .check = "structure",
                          .doubt = "",
                          .files = {{"/run/a.pt", 9, 1}}};
  job.checkpoints.unfinished = {.path = "/run/a.tmp", .started_ns = 900, .staged = true};
  job.checkpoints.recent = {{300, 400, 1}, {700, 800, 2}};
  job.checkpoints.free_bytes = 1;
  job.census.processes = {{7, 1, 0, Role::kWorker, {"sh", "-c", "get https://a:b@c --token 'd'"}}};
  return job;
}

// Its one kernel has every fault that PTX can show.
KernelFacts full_kernel_facts() {
  const CodePlace place{9, "/a.cu", 4};
  const AccessSummary accesses{64, 56, 2, 2, 1, place, true, 32, 4, 128};
  const CodeFacts code{{4, 5, 6}, 90,    true, false, false, accesses, accesses, 1,
                       9999,      place, 40,   20,    place, 8,        place};
  return {{{0,    132,  2000, 63,    true,  false,  0x10de, 9,    0,  32,
            1024, 2048, 32,   65536, 65536, 232448, 233472, 1024, 50, 64}},
          {{1, 0, true, 128, 64, 16, 512, 90, CodeState::kAnalysed, code}}};
}

ProcessModel full_process() {
  const Activity calls{2, 20, 100, 101};
  const Spread bytes{2, 96, 32, 64};
  const SiteSamples sites{{{1, 2}}, 1};
  ProcessModel process;
  process.id = 1;
  process.identity = {7, 0, {"train", "key=a"}, 1, true, protocol::Mode::kSafe, true, true, {"f"}};
  process.totals.counters = {{"totals.launches", 2}, {"pool.hits", 1}, {"totals.allocations", 2}};
  process.totals.calls = {{"f", {2, 1, 20}}};
  process.totals.devices = {{"cuda", "GPU", {1}, 1024, false, {32, 64}, {1, 2}}};
  process.patterns = {{{{"a::f<int>()", "/a.cu", 3, "/a", 16}, {}}},
                      {{"_Z1kv", "k()"}},
                      {{1, protocol::MemoryKind::kDevice, calls, bytes, {{{32, 1}}}, 1, bytes}},
                      {{1, false, calls, {{{{{1, 2, 3}, {4, 5, 6}, 7}, 2}}}, sites}},
                      {{protocol::Direction::kHostToDevice, calls, bytes, 1, 1, sites}},
                      calls,
                      sites};
  process.kernel_facts = full_kernel_facts();
  process.queued = {1, 1};
  process.events_written = 10;
  return process;
}

std::string some_events() {
  EventEncoder events;
  for (std::uint64_t i = 0; i < 7; ++i)
    events.add(CallEvent{100 + i, 5, 0, static_cast<Effect>(i), 2, 0, 0, 1, 3, {1, 32, 1, 1}, 1});
  for (const auto action : {protocol::FileAction::kOpened, protocol::FileAction::kClosed,
                            protocol::FileAction::kRenamed}) {
    events.add(FileEvent{action, 800, 700, 1, 0, 0, "/run/a.tmp", "/run/a.pt"});
  }
  return std::string(events.bytes());
}

std::string framed(BlockType type, std::string_view contents) {
  return file_header() + encode_block(type, contents);
}

void write_next_part(std::string_view& input, const std::string& path, BlockType type) {
  const std::string_view part = input.substr(0, input.find(kSeparator));
  input.remove_prefix(std::min(input.size(), part.size() + std::string_view(kSeparator).size()));
  std::remove(path.c_str());
  std::ofstream(path, std::ios::binary)
      << (part.starts_with("gpuopt") ? std::string(part) : framed(type, part));
}

void show_every_view(const report::Status& status) {
  const report::Report& report = status.report;
  for (const std::string& text : {render_text(report), render_summary(report, ""),
                                  render_status(status), report::render_status_table({&status, 1}),
                                  render_json(report), render_status_json(status)}) {
    require(
        std::ranges::none_of(text, [](unsigned char byte) { return byte < 32 && byte != '\n'; }),
        "no text can steer a terminal");
  }
  require(render_html(report).find("<script") == std::string::npos, "the page runs nothing");
}

}  // namespace

std::vector<std::string> seeds() {
  const std::string job = encode_state(full_job());
  const std::string process = encode_state(full_process());
  return {job + kSeparator + process + kSeparator + some_events(),
          framed(BlockType::kJob, job) + kSeparator + framed(BlockType::kProcess, process) +
              kSeparator + framed(BlockType::kEvents, some_events())};
}

bool try_input(std::string_view input, const std::string& scratch) {
  const Recording recording(scratch);
  recording.create();
  write_next_part(input, scratch + "/recording/job.state", BlockType::kJob);
  write_next_part(input, scratch + "/recording/process-1.state", BlockType::kProcess);
  write_next_part(input, recording.events_prefix(1) + "0", BlockType::kEvents);
  LoadedJob job;
  try {
    job = recording.load();
    recording.check_events(job);
  } catch (const std::runtime_error&) {
    return false;
  }
  const report::Status status{scratch, report::build_saved_report(job)};
  show_every_view(status);
  report::write_perfetto(scratch, job, status.report.gaps, [](std::string_view) {});
  if (job.damage.empty()) return true;
  require(!status.report.gaps.empty(), "a damaged recording is marked incomplete");
  require(status.report.kill_impact.verdict != checkpoint::Verdict::kSafe,
          "a damaged recording is never safe");
  return false;
}

}  // namespace gpuopt::fuzz

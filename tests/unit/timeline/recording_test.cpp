#include "analysis/timeline/recording.hpp"

#include <sys/stat.h>

#include <cstdio>
#include <random>

#include "analysis/timeline/block_file.hpp"
#include "analysis/timeline/event_log.hpp"
#include "analysis/timeline/file_io.hpp"
#include "analysis/timeline/state_codec.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/timeline/fixtures.hpp"

using namespace gpuopt;
using namespace gpuopt::timeline;
using namespace std::string_literals;
using testing::ScratchFolder;

namespace {

std::vector<Event> decoded(std::string_view block) {
  std::vector<Event> events;
  decode_events(block, [&](const Event& event) { events.push_back(event); });
  return events;
}

// Events numbered by their times, with contents that do not compress.
void append_events(EventLog& log, std::uint64_t first, std::uint64_t count) {
  std::mt19937_64 random(first);
  EventEncoder block;
  for (std::uint64_t i = 0; i < count; ++i)
    block.add(CallEvent{.start_ns = first + i, .stream = random()});
  log.append(block);
}

std::vector<std::uint64_t> times_on_disk(const Recording& recording) {
  std::vector<std::uint64_t> times;
  recording.read_events(
      1, [&](const Event& event) { times.push_back(std::get<CallEvent>(event).start_ns); });
  return times;
}

std::string error_of_loading(const std::string& folder) {
  try {
    Recording(folder).load();
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

struct NewRecording {
  NewRecording() { recording.create(); }
  ScratchFolder folder;
  Recording recording{folder.path()};
};

}  // namespace

TEST_CASE("events come back as they were written") {
  std::mt19937_64 random(1);
  const auto any = [&] { return random() % 3 == 0 ? 0 : random() >> (random() % 64); };
  std::vector<Event> events;
  EventEncoder block;
  for (int i = 0; i < 2000; ++i) {
    CallEvent call{any(), any(), static_cast<std::uint16_t>(any())};
    call.status = static_cast<std::int32_t>(any());
    call.site = static_cast<std::uint32_t>(any());
    call.thread = static_cast<std::uint32_t>(any());
    for (std::uint64_t& detail : call.details) detail = any();
    const FileEvent file{protocol::FileAction::kRenamed, any(), any(), any(), 1, 2, "/a\xff", "/b"};
    block.add(call);
    block.add(file);
    events.insert(events.end(), {call, file});
  }
  CHECK(decoded(block.bytes()) == events);
}

TEST_CASE("a call is stored with the details that the format lists for its effect") {
  const auto stored = [](const protocol::CallRecord& call) {
    EventEncoder block;
    const std::uint32_t allocation_site = call.effect == protocol::Effect::kFree ? 8 : kUnknown;
    block.add(call, {.site = 7, .allocation_site = allocation_site, .kernel = 9}, 3);
    return std::get<CallEvent>(decoded(block.bytes()).at(0));
  };
  using Details = decltype(CallEvent::details);
  const protocol::CallRecord allocation = testing::allocation(100, 4096, 1);
  const std::uint64_t address = allocation.memory.address;
  CHECK(stored(allocation).details == Details{address, 4096});
  CHECK(stored(testing::free_of(allocation, 350)).details == Details{address, 4096, 0, 8, 250});
  CHECK(stored(testing::copy(1, 64, protocol::Direction::kDeviceToHost)).details ==
        Details{0x1000, 0x2000, 64, 2});
  CHECK(stored(testing::launch(1, 1, 40)).details == Details{9, 40, 1, 1, 256, 1, 1});

  protocol::CallRecord failed = testing::launch(500, 1);
  failed.end_ns = 530;
  failed.call = 11;
  failed.flags = protocol::call_flags::kFailed;
  failed.device = 2;
  failed.status = -5;
  failed.stream = 77;
  CHECK(stored(failed) ==
        CallEvent{500, 30, 11, protocol::Effect::kLaunch, failed.flags, 2, -5, 7, 77, {}, 3});
}

TEST_CASE("an event of any length leaves the next one whole") {
  std::vector<Event> events;
  EventEncoder block;
  // Around the lengths that take one, two and three bytes to write.
  for (const std::size_t middle : {128, 16'384}) {
    for (std::size_t length = middle - 16; length < middle + 16; ++length) {
      const FileEvent file{protocol::FileAction::kClosed, 1, 1, 1, 1, 1,
                           std::string(length, 'p'),      ""};
      block.add(file);
      events.emplace_back(file);
    }
    block.release_memory();
  }
  CHECK(decoded(block.bytes()) == events);
}

TEST_CASE("the stored numbers of effects, kinds, directions and actions never change") {
  using namespace protocol;
  const auto number = [](auto value) { return static_cast<int>(value); };
  CHECK(std::vector{number(Effect::kAllocate), number(Effect::kFree), number(Effect::kCopy),
                    number(Effect::kSet), number(Effect::kLaunch),
                    number(Effect::kWait)} == std::vector{1, 2, 3, 4, 5, 6});
  CHECK(std::vector{number(MemoryKind::kManaged), number(MemoryKind::kPinned),
                    number(MemoryKind::kRegistered)} == std::vector{1, 2, 3});
  CHECK(std::vector{number(Direction::kHostToDevice), number(Direction::kDeviceToHost),
                    number(Direction::kDeviceToDevice),
                    number(Direction::kHostToHost)} == std::vector{1, 2, 3, 4});
  CHECK(std::vector{number(FileAction::kOpened), number(FileAction::kClosed),
                    number(FileAction::kRenamed),
                    number(FileAction::kRemoved)} == std::vector{1, 2, 3, 4});
  CHECK(std::vector{number(Mode::kObserve), number(Mode::kSafe), number(Mode::kFast)} ==
        std::vector{1, 2, 3});
}

TEST_CASE("events of unknown types, and unknown last fields, are skipped") {
  const std::string unknown = "\x63\x03xyz";
  const std::string longer_call = "\x01\x14\x0a"s + std::string(16, '\0') + "new";
  CHECK(decoded(unknown + longer_call) == std::vector<Event>{CallEvent{.start_ns = 5}});
}

TEST_CASE("a state with unknown keys, and without known ones, loads") {
  JobState job;
  // {"host": "h", "later": [1]}
  REQUIRE(decode_state("\xa2\x64host\x61h\x65later\x81\x01", job));
  CHECK(job.host == "h");
  CHECK(job.process_ids.empty());
  CHECK_FALSE(decode_state("\xa1\x64host\x01", job));
  CHECK_FALSE(decode_state("\xa1\x64ho", job));
}

TEST_CASE("a state that is too deep, too long or out of range is refused") {
  JobState job;
  const std::string later = "\xa1\x65later";
  CHECK(decode_state(later + std::string(20, '\x81') + '\x01', job));
  // Arrays, arrays and strings of indefinite length, and tags: each would overflow the stack.
  for (const char opener : {'\x81', '\x9f', '\x7f', '\xc6'})
    CHECK_FALSE(decode_state(later + std::string(1'000'000, opener) + '\x01', job));
  CHECK_FALSE(decode_state(later + "\x9a\x01\0\0\0"s + std::string(1 << 24, '\x80'), job));
  CHECK_FALSE(decode_state(later + '\x9b' + std::string(8, '\xff'), job));

  const std::string start = "\xa1\x68start_ns";
  CHECK(decode_state(start + '\x01', job));
  CHECK_FALSE(decode_state(start + '\x20', job));         // -1
  CHECK_FALSE(decode_state(start + "\xf9\x7c\0"s, job));  // infinity

  ProcessModel process;
  process.totals.devices.resize(257);
  CHECK_FALSE(decode_state(encode_state(process), process));
}

TEST_CASE_METHOD(NewRecording, "a process that the job names twice counts once") {
  JobState job;
  job.process_ids = {0, 0};
  recording.save(job);
  recording.save(ProcessModel{});
  CHECK(recording.load().processes.size() == 1);
}

TEST_CASE_METHOD(NewRecording, "blocks of unknown types are skipped") {
  JobState job;
  job.host = "h";
  folder.write("recording/job.state", file_header() +
                                          encode_block(static_cast<BlockType>(77), "later") +
                                          encode_block(BlockType::kJob, encode_state(job)));
  CHECK(recording.load().state.host == "h");
}

TEST_CASE_METHOD(NewRecording, "a recording that cannot be used is refused with the cause") {
  const std::string path = folder / "recording/job.state";
  const std::string block = encode_block(BlockType::kJob, encode_state(JobState{}));
  CHECK(error_of_loading(folder.path()) == "there is no recording in " + folder.path());

  const std::string nothing = "nothing in the recording can be read: ";
  replace_file(path, "some other file");
  CHECK(error_of_loading(folder.path()) == nothing + path + " is not part of a gpuopt recording");

  replace_file(path, file_header(9) + block);
  CHECK(error_of_loading(folder.path()) ==
        path +
            " has recording version 9, and this gpuopt reads up to version 1; use a newer gpuopt");

  for (std::size_t at = 0; at < block.size(); ++at) {
    std::string damaged = block;
    damaged[at] ^= 0x10;
    replace_file(path, file_header() + damaged);
    REQUIRE(error_of_loading(folder.path()) == nothing + path + " is damaged");
  }
}

TEST_CASE_METHOD(NewRecording,
                 "events cut short at any byte give every whole block before the cut") {
  EventLog log(recording.events_prefix(1), 1 << 20);
  const std::string path = recording.events_prefix(1) + "0";
  std::vector<std::size_t> block_ends;
  for (std::uint64_t block = 0; block < 3; ++block) {
    append_events(log, block * 4, 4);
    block_ends.push_back(read_file(path).size());
  }
  const std::string whole = read_file(path);
  for (std::size_t length = 0; length <= whole.size(); ++length) {
    replace_file(path, whole.substr(0, length));
    const auto blocks =
        std::upper_bound(block_ends.begin(), block_ends.end(), length) - block_ends.begin();
    REQUIRE(times_on_disk(recording).size() == 4 * static_cast<std::size_t>(blocks));
  }
}

TEST_CASE_METHOD(NewRecording,
                 "the event log stays under its limit, and keeps the start and the end") {
  constexpr std::uint64_t kLimit = 64 << 10;
  constexpr std::uint64_t kReserved = 4 << 10;
  constexpr std::uint64_t kEvents = 50'000;
  EventLog log(recording.events_prefix(1), kLimit);
  log.reserve(kReserved);
  for (std::uint64_t first = 0; first < kEvents; first += 100) {
    append_events(log, first, 100);
    REQUIRE(folder.bytes() <= kLimit - kReserved);
  }
  CHECK(folder.bytes() > kLimit * 3 / 4);

  const std::vector<std::uint64_t> times = times_on_disk(recording);
  REQUIRE(times.size() == log.events_on_disk());
  CHECK(times.front() == 0);
  CHECK(times.back() == kEvents - 1);
  int gaps = 0;
  for (std::size_t i = 1; i < times.size(); ++i) gaps += times[i] != times[i - 1] + 1 ? 1 : 0;
  CHECK(gaps == 1);
}

TEST_CASE_METHOD(NewRecording, "a limit of nothing keeps no events") {
  EventLog log(recording.events_prefix(1), 0);
  append_events(log, 0, 10);
  CHECK(folder.files().empty());
}

TEST_CASE_METHOD(NewRecording, "the event log carries on after a failed write") {
  EventLog log(recording.events_prefix(1), 1 << 20);
  append_events(log, 0, 1);
  REQUIRE(std::rename((folder / "recording").c_str(), (folder / "away").c_str()) == 0);
  CHECK_THROWS_AS(append_events(log, 1, 1), std::runtime_error);
  CHECK_THROWS_AS(append_events(log, 2, 1), std::runtime_error);
  REQUIRE(std::rename((folder / "away").c_str(), (folder / "recording").c_str()) == 0);
  append_events(log, 3, 1);
  CHECK(times_on_disk(recording) == std::vector<std::uint64_t>{0, 3});
  CHECK(log.events_on_disk() == 2);
}

TEST_CASE_METHOD(NewRecording, "only its owner can read a recording") {
  EventLog log(recording.events_prefix(1), 1 << 20);
  append_events(log, 0, 1);
  recording.save(JobState{});
  std::vector<std::string> paths = folder.files();
  paths.push_back(folder / "recording");
  REQUIRE(paths.size() == 3);
  for (const std::string& path : paths) {
    struct stat status {};
    REQUIRE(stat(path.c_str(), &status) == 0);
    CHECK((status.st_mode & 0077) == 0);
  }
}

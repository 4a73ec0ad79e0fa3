#include "analysis/findings/analyser.hpp"

#include <random>

#include "analysis/findings/ranking.hpp"
#include "tests/support/catch.hpp"

using namespace gpuopt;
using protocol::Direction;
using protocol::Effect;
using protocol::MarkKind;
using protocol::RecordType;
namespace call_flags = protocol::call_flags;

namespace {

constexpr std::uint64_t kUs = 1000;
constexpr std::uint64_t kMiB = 1 << 20;
constexpr std::uint64_t kBlock = 0x7000'0000;

// A program on an ideal device with one stream, whose every call costs a microsecond.
struct Program {
  Program() {
    process.identity.call_names = {"cuStreamSynchronize"};
    process.totals.devices.resize(1);
    for (std::uint64_t key = 1; key <= 4; ++key)
      names.define_kernel(key, "k" + std::to_string(key));
  }

  template <typename Record>
  bool add(RecordType type, const Record& record) {
    return analyser.add_record(type, std::as_bytes(std::span(&record, 1)), 1, names);
  }

  void call(protocol::CallRecord record, Effect effect, bool waits, std::uint32_t thread = 1) {
    record.effect = effect;
    record.start_ns = now;
    record.end_ns = now = (waits ? std::max(now, device_free) : now) + kUs;
    analyser.add_call(record, names.add_call(record), thread);
  }

  void launch(std::uint64_t kernel, std::uint64_t ns, std::optional<std::uint64_t> block = 0) {
    const struct {
      protocol::AddressesRecord head;
      std::uint64_t word;
    } addresses{{{}, 1}, block.value_or(0)};
    if (block) add(RecordType::kAddresses, addresses);
    protocol::CallRecord record{};
    record.launch = {kernel, {1, 1, 1}, {1, 1, 1}, 0};
    call(record, Effect::kLaunch, false);
    const bool was_idle = device_free < now;
    device_free = std::max(device_free, now) + ns;
    const auto sampled = static_cast<std::uint64_t>(static_cast<double>(ns) * sampling_bias);
    add(RecordType::kDeviceTime,
        protocol::DeviceTimeRecord{{},
                                   0,
                                   Effect::kLaunch,
                                   0,
                                   sampled + (was_idle ? submission_ns : 0),
                                   kernel,
                                   1,
                                   {},
                                   protocol::TimeSource::kEvents,
                                   submission_ns});
  }

  void wait(std::uint64_t stream = 0) {
    protocol::CallRecord record{};
    record.stream = stream;
    call(record, Effect::kWait, stream == 0);
  }

  void memory(Effect effect, std::uint64_t address, std::uint64_t bytes, std::uint32_t thread = 1) {
    protocol::CallRecord record{};
    record.memory = {address, bytes, 0, 0, protocol::MemoryKind::kDevice};
    call(record, effect, effect == Effect::kFree, thread);
  }

  void copy(Direction direction, std::uint16_t flags) {
    protocol::CallRecord record{};
    record.flags = flags;
    record.transfer = {kBlock, kBlock, kMiB, direction};
    const bool waits = (flags & call_flags::kBlocking) != 0;
    if (waits) device_free = std::max(device_free, now) + 100 * kUs;
    call(record, Effect::kCopy, waits);
  }

  std::optional<findings::Finding> finding(std::string_view rule) {
    if (!std::exchange(is_finished, true)) analyser.finish();
    process.ending.kind = timeline::EndKind::kExited;
    for (const findings::Finding& found : findings::find_and_rank({{}, {&process}})) {
      if (found.rule->name == rule) return found;
    }
    return std::nullopt;
  }

  timeline::ProcessModel process;
  timeline::Aggregator names{process, [](std::uint32_t, const timeline::Stack&) {}};
  findings::Analyser analyser{process};
  std::uint64_t now = 1'000'000'000;
  std::uint64_t device_free = 0;
  double sampling_bias = 1;
  std::uint32_t submission_ns = 0;  // in the samples of an idle stream, which do not say so
  bool is_finished = false;
};

double middle(const findings::Finding& finding) {
  return (finding.saving_s->low + finding.saving_s->high) / 2;
}

}  // namespace

TEST_CASE_METHOD(Program, "a sample loses the submission's time only where its stream was idle") {
  submission_ns = 3 * kUs;
  const std::uint64_t kernel_ns = GENERATE(2 * kUs, 40 * kUs);
  for (int i = 0; i < 1000; ++i) {
    launch(1, kernel_ns);
    now += 3 * kUs;
  }
  wait();
  const std::optional<findings::Finding> found = finding("launch-bound");
  CHECK(static_cast<double>(process.time.kernels.at(0).device_ns) ==
        Approx(1000 * kernel_ns).epsilon(0.01));
  REQUIRE(found.has_value() == (kernel_ns == 2 * kUs));
  if (found) CHECK(middle(*found) == Approx(2e-3).epsilon(0.05));
}

TEST_CASE_METHOD(Program, "removing a wait saves the idle time behind it, not its own") {
  sampling_bias = GENERATE(1.0, 0.9, 1.3);
  // Enough for windows that are counted but not priced.
  const int steps = GENERATE(100, 200'000);
  for (int step = 0; step < steps; ++step) {
    launch(1, 1000 * kUs);
    wait();
    now += 98 * kUs;
  }
  const auto found = finding("needless-sync");
  REQUIRE(found);
  CHECK(middle(*found) == Approx(steps * 100e-6).epsilon(0.15));
  CHECK(static_cast<double>(process.time.devices.at(0).busy_ns) ==
        Approx(steps * 1e6).epsilon(0.02));
  CHECK(process.time.devices.at(0).busy.size() <= 256);
}

TEST_CASE_METHOD(Program, "a fix is not credited with the time of gpuopt's own hooks") {
  constexpr int kSteps = 100;
  for (int step = 0; step < kSteps; ++step) {
    launch(1, 1000 * kUs);
    wait();
    // Of each pause, 60 us is the hook's. Now and then the thread loses its processor in there.
    const std::uint32_t tail_ns = step % 10 == 0 ? 50'000 * kUs : 60 * kUs;
    REQUIRE(add(RecordType::kHookTime, protocol::HookTimeRecord{{}, 0, 0, tail_ns, Effect::kWait}));
    now += 98 * kUs;
  }
  CHECK(middle(finding("needless-sync").value()) == Approx(kSteps * 40e-6).epsilon(0.1));
}

TEST_CASE_METHOD(Program, "a fault that only gpuopt's hooks make costly is no finding") {
  for (int step = 0; step < 100; ++step) {
    launch(1, 1000 * kUs);
    wait();
    add(RecordType::kHookTime,
        protocol::HookTimeRecord{{}, 0, UINT32_MAX, UINT32_MAX, Effect::kWait});
    now += 98 * kUs;
  }
  CHECK_FALSE(finding("needless-sync"));
  CHECK(static_cast<double>(process.time.devices.at(0).busy_ns) == Approx(100e6).epsilon(0.02));
}

TEST_CASE_METHOD(Program, "a hook that waited for the device is no sample of its cost") {
  for (int step = 0; step < 100; ++step) {
    launch(1, 1000 * kUs);
    wait();
    add(RecordType::kHookTime, protocol::HookTimeRecord{{}, 900 * kUs, 0, 90 * kUs, Effect::kWait});
    now += 98 * kUs;
  }
  CHECK(middle(finding("needless-sync").value()) == Approx(100 * 100e-6).epsilon(0.1));
}

TEST_CASE_METHOD(Program, "a hook's time for no known effect is malformed") {
  const Effect effect = GENERATE(Effect::kOther, static_cast<Effect>(200));
  CHECK_FALSE(add(RecordType::kHookTime, protocol::HookTimeRecord{{}, 1, 1, 1, effect}));
}

TEST_CASE_METHOD(Program, "a wait that the host needs is not called needless") {
  const bool polls = GENERATE(true, false);
  for (int step = 0; step < 100; ++step) {
    launch(1, 1000 * kUs);
    if (!polls) copy(Direction::kDeviceToHost, 0);
    wait();
    if (polls)
      add(RecordType::kMark, protocol::MarkRecord{{}, MarkKind::kPolled, 0, 0, now, 0, 0, 0});
    now += 98 * kUs;
  }
  CHECK_FALSE(finding("needless-sync"));
}

TEST_CASE_METHOD(Program, "a wait for another stream does not bring a download home") {
  for (int step = 0; step < 100; ++step) {
    launch(1, 1000 * kUs);
    copy(Direction::kDeviceToHost, 0);
    wait(0x1000);
    wait();
    now += 98 * kUs;
  }
  CHECK_FALSE(finding("needless-sync"));
}

TEST_CASE_METHOD(Program, "streams that are never used leave room for those that are") {
  for (std::uint64_t stream = 100; stream < 300; ++stream)
    add(RecordType::kMark,
        protocol::MarkRecord{{}, MarkKind::kStreamIsOrdered, 0, 0, now, stream, 0, 0});
  launch(1, kUs);
  analyser.finish();
  CHECK(process.time.streams.at(0).is_default);
}

TEST_CASE_METHOD(Program, "a ring of blocks has not piled up") {
  const bool frees = GENERATE(true, false);
  for (std::uint64_t step = 0; step < 100; ++step) {
    protocol::CallRecord record{};
    record.memory = {kBlock + (step - 8) * kMiB, kMiB, now - 816 * kUs, 0,
                     protocol::MemoryKind::kDevice};
    if (frees && step >= 8) call(record, Effect::kFree, false);
    memory(Effect::kAllocate, kBlock + step * kMiB, kMiB);
    now += 100 * kUs;
  }
  CHECK(finding("leak").value().is_urgent == !frees);
}

TEST_CASE_METHOD(Program, "a block is not idle while a kernel is using it") {
  for (const std::uint64_t block : {kBlock, kBlock + 8 * kMiB})
    memory(Effect::kAllocate, block, 8 * kMiB);
  for (const std::uint64_t block : {kBlock, kBlock + 8 * kMiB}) launch(1, 1000 * kUs, block);
  wait();
  CHECK_FALSE(finding("idle-allocation"));
}

TEST_CASE_METHOD(Program, "equal fingerprints are duplicates only if the hashes agree") {
  enum Hashes { kNone, kEqual, kDifferent };
  const Hashes hashes = GENERATE(kNone, kEqual, kDifferent);
  for (std::uint64_t step = 0; step < 50; ++step) {
    add(RecordType::kContent,
        protocol::ContentRecord{
            {}, hashes != kNone && step < 3 ? 1U : 0U, 7, hashes == kEqual ? 0 : step});
    copy(Direction::kHostToDevice, call_flags::kBlocking);
    launch(1, 100 * kUs);
  }
  CHECK(finding("duplicate-transfer").has_value() == (hashes == kEqual));
}

TEST_CASE_METHOD(Program, "a block is unused only if nothing can have used it") {
  enum Use { kUnused, kFromItsMiddle, kUnknownParameters, kEscaped };
  const Use use = GENERATE(kUnused, kFromItsMiddle, kUnknownParameters, kEscaped);
  memory(Effect::kAllocate, kBlock, 4 * kMiB);
  launch(1, kUs, kBlock + 4 * kMiB);
  if (use == kFromItsMiddle) launch(1, kUs, kBlock + kMiB);
  if (use == kUnknownParameters) launch(1, kUs, std::nullopt);
  if (use == kEscaped)
    add(RecordType::kMark, protocol::MarkRecord{{}, MarkKind::kEscaped, 0, 0, now, 0, kBlock, 0});
  memory(Effect::kFree, kBlock, 4 * kMiB);
  CHECK(finding("unused-allocation").has_value() == (use == kUnused));
}

TEST_CASE_METHOD(Program, "another thread's allocation may be read after its first use") {
  const std::uint64_t earlier = std::exchange(now, now + 10 * kUs);
  launch(1, kUs, kBlock);
  now = earlier;
  memory(Effect::kAllocate, kBlock, 4 * kMiB, 2);
  CHECK_FALSE(finding("unused-allocation"));
  CHECK(finding("leak"));
}

TEST_CASE_METHOD(Program, "the step is found among repeated layers and an occasional extra") {
  for (int step = 0; step < 50; ++step) {
    for (int layer = 0; layer < 12; ++layer) {
      launch(1, kUs);
      launch(2, kUs);
    }
    launch(3, kUs);
    if (step == 30) launch(4, kUs);
    now += 75 * kUs;
  }
  analyser.finish();
  REQUIRE(process.time.step);
  CHECK(process.time.step->launches == 25);
  CHECK(process.time.step->kernel == 3);
  CHECK(process.time.step->median_ns == 100 * kUs);
}

TEST_CASE("a replay without changes ends when the run did") {
  std::mt19937_64 random(GENERATE(range(1, 40)));
  replay::Window window;
  double now = 1000;
  for (int i = 0; i < 300; ++i) {
    if (random() % 4 == 0) {
      const auto stream = static_cast<std::uint8_t>(random() % 3);
      window.marks.push_back({.time = now,
                              .object = random() % 4,
                              .ops_before = static_cast<std::uint32_t>(window.ops.size()),
                              .kind = static_cast<replay::Mark::Kind>(random() % 2),
                              .stream = stream,
                              .order = static_cast<replay::Order>(stream)});
      continue;
    }
    replay::Op& op = window.ops.emplace_back();
    op.kind = static_cast<replay::Kind>(random() % 6);
    op.stream = static_cast<std::uint8_t>(random() % 3);
    op.order = static_cast<replay::Order>(op.stream);
    op.object = random() % 4;
    op.start = now += static_cast<double>(random() % 100'000);
    op.end = now += static_cast<double>(random() % 200'000);
    op.is_timed = true;
    if (op.uses_device()) op.work = op.sampled = static_cast<double>(random() % 500'000);
    if (op.kind == replay::Kind::kWait) op.awaits = static_cast<replay::Awaits>(1 + random() % 4);
    if (op.kind == replay::Kind::kCopy) op.awaits = static_cast<replay::Awaits>(random() % 2);
  }
  window.select();
  replay::Schedule().reconstruct(window);
  double end = 0;
  for (const replay::Op& op : window.ops) end = std::max({end, op.end, op.device_end});
  timeline::Fault fault;
  replay::Edits edits(window);
  edits.begin(fault);
  CHECK(replay::Schedule().replay(window, edits, replay::Outlook::kCautious) ==
        Approx(end).epsilon(1e-9));
}

TEST_CASE_METHOD(Program, "records of any bytes are refused or kept within bounds") {
  std::mt19937_64 random(1);
  std::size_t refused = 0;
  for (int i = 0; i < 20'000; ++i) {
    std::array<std::uint64_t, 11> words{};
    for (std::uint64_t& word : words)
      word = random() % 3 == 0 ? random() : random() & 0x0303030303030303;
    const auto type = static_cast<RecordType>(7 + random() % 4);
    const auto bytes = std::as_bytes(std::span(words).first(1 + random() % words.size()));
    if (!analyser.add_record(type, bytes, static_cast<std::uint32_t>(random() % 200), names))
      ++refused;
    now = random() >> (random() % 64);
    if (i % 2 == 0)
      memory(random() % 2 == 0 ? Effect::kAllocate : Effect::kFree, words[0], words[1]);
    if (i % 3 == 0) launch(words[2] % 6, words[3] >> 2U, words[0]);
    if (i % 5 == 0) wait();
  }
  CHECK(finding("leak").has_value());
  CHECK(refused > 0);
  CHECK(process.time.memory.at(0).bytes.size() <= 256);
}

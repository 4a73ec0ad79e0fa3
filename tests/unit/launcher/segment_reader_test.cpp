#include "launcher/watcher/segment_reader.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cstring>
#include <random>

#include "analysis/timeline/record_decoder.hpp"
#include "tests/support/catch.hpp"

namespace gpuopt::watcher {
namespace {

constexpr std::uint32_t kLanes = 4;
constexpr std::uint32_t kRingBytes = 4096;
constexpr std::size_t kBytes = protocol::segment_bytes(kLanes, kRingBytes);

// The process's side of a segment.
struct Segment {
  Segment() {
    REQUIRE(ftruncate(file.get(), kBytes) == 0);
    header = static_cast<protocol::SegmentHeader*>(
        mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0));
    header->magic = protocol::kSegmentMagic;
    header->version = protocol::kSegmentVersion;
    header->counter_count = protocol::kCounterCount;
    header->lane_count = kLanes;
    header->ring_bytes = kRingBytes;
    header->call_count = 1;
    header->lanes_used = 1;
    std::strcpy(header->call_names[0].text, "cuInit");
  }
  ~Segment() { munmap(header, kBytes); }

  protocol::LaneHeader& lane(std::uint32_t index) const {
    return *protocol::lane_at(header, index, kRingBytes);
  }

  // Records of 1024 bytes, which fill the ring without padding.
  void log(const std::string& text) const {
    const protocol::LogRecord record{
        {protocol::RecordType::kLog, 1024}, protocol::LogLevel::kWarning, 0};
    std::byte* place = protocol::ring_of(&lane(0)) + lane(0).written % kRingBytes;
    std::memcpy(place, &record, sizeof record);
    std::memcpy(place + sizeof record, text.c_str(), text.size() + 1);
    lane(0).written += record.header.bytes;
  }

  long allocated_blocks() const {
    struct stat status {};
    fstat(file.get(), &status);
    return status.st_blocks;
  }

  protocol::Descriptor file{memfd_create("segment", MFD_CLOEXEC)};
  protocol::SegmentHeader* header;
};

struct LogText : timeline::RecordSink {
  void on_call(const protocol::CallRecord&) override {}
  void on_site(std::uint64_t, std::span<const std::uint64_t>) override {}
  void on_module(timeline::Module) override {}
  void on_kernel(std::uint64_t, const std::string&) override {}
  void on_file(timeline::FileEvent) override {}
  void on_log(protocol::LogLevel, std::string line) override { text += line; }
  bool on_other(protocol::RecordType, std::span<const std::byte>) override { return true; }

  std::string text;
};

std::string drained_text(SegmentReader& reader) {
  std::vector<Batch> batches;
  reader.drain(batches);
  LogText log;
  for (const Batch& batch : batches) timeline::decode_records(batch, log);
  return log.text;
}

TEST_CASE("records come out once and in order across the ring's end") {
  const Segment segment;
  SegmentReader reader(segment.file);
  for (const char* text : {"a", "b", "c"}) segment.log(text);
  CHECK(drained_text(reader) == "abc");
  for (const char* text : {"d", "e", "f", "g"}) segment.log(text);
  CHECK(drained_text(reader) == "defg");
  CHECK(drained_text(reader).empty());
  CHECK(segment.lane(0).drained == segment.lane(0).written);
}

TEST_CASE("totals are summed over the lanes in use") {
  const Segment segment;
  const SegmentReader reader(segment.file);
  segment.header->lanes_used = 2;
  for (std::uint32_t index = 0; index < 3; ++index) {
    segment.lane(index).calls[0].count = 10 + index;
    segment.lane(index).counters[1] = 100;
  }
  CHECK(reader.identity().call_names == std::vector<std::string>{"cuInit"});
  CHECK(reader.snapshot().calls.at(0).count == 21);
  CHECK(reader.snapshot().counters[1] == 200);
}

TEST_CASE("unused lanes are never touched") {
  const Segment segment;
  SegmentReader reader(segment.file);
  std::memset(static_cast<void*>(&segment.lane(0)), 0, sizeof(protocol::LaneHeader));
  const long before = segment.allocated_blocks();
  drained_text(reader);
  reader.snapshot();
  CHECK(segment.allocated_blocks() == before);
}

TEST_CASE("a layout that does not fit its file is refused") {
  const Segment segment;
  SECTION("magic") {
    segment.header->magic = 1;
  }
  SECTION("version") {
    segment.header->version = protocol::kSegmentVersion + 1;
  }
  SECTION("lanes") {
    segment.header->lane_count = kLanes + 1;
  }
  SECTION("empty ring") {
    segment.header->ring_bytes = 0;
  }
  SECTION("huge ring") {
    segment.header->ring_bytes = 1U << 31;
  }
  SECTION("calls") {
    segment.header->call_count = protocol::kMaxCalls + 1;
  }
  CHECK_THROWS_AS(SegmentReader(segment.file), std::runtime_error);
}

TEST_CASE("wild writes never take the reader out of bounds") {
  const Segment segment;
  SegmentReader reader(segment.file);
  std::mt19937_64 random(11);
  for (int round = 0; round < 50; ++round) {
    auto* words = reinterpret_cast<std::uint64_t*>(segment.header);
    // Small values make plausible positions and lengths; large ones make impossible ones.
    const std::uint64_t mask = round % 2 == 0 ? ~0ULL : 0x0ff8'0ff8'0038'0006;
    for (std::size_t word = 0; word < kBytes / 8; ++word) words[word] = random() & mask;
    if (round % 2 == 1) segment.lane(0).written = random() % kRingBytes;
    segment.header->lanes_used = static_cast<std::uint32_t>(random());
    CHECK(drained_text(reader).size() <= std::size_t{kLanes} * kRingBytes);
    CHECK(reader.snapshot().devices.size() <= protocol::kMaxDevices);
  }
}

TEST_CASE("a command keeps its empty arguments, and one that was cut short") {
  const char packed[] = {'a', '\0', '\0', 'c', 'u', 't'};
  CHECK(unpack_command(packed, 1000) == std::vector<std::string>{"a", "", "cut"});
}

}  // namespace
}  // namespace gpuopt::watcher

#include "launcher/watcher/segment_reader.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <stdexcept>

namespace gpuopt::watcher {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
constexpr std::size_t kRecordAlignment = 8;
constexpr const char* kDamaged = "its shared memory was damaged";

// Exactly one load, so that the value that was checked is the value that is used.
template <typename Value>
Value read_once(const Value& shared) {
  return *static_cast<const volatile Value*>(&shared);
}

std::string text_of(std::span<const char> shared) {
  std::string text(shared.begin(), shared.end());
  text.resize(std::strlen(text.c_str()));
  return text;
}

timeline::Level level_of(const protocol::Gauge& gauge) {
  return {gauge.now.load(kRelaxed), gauge.peak.load(kRelaxed)};
}

timeline::DeviceState device_of(const protocol::DeviceSlot& slot) {
  timeline::DeviceState device;
  device.api = text_of(slot.info.api);
  device.name = text_of(slot.info.name);
  std::ranges::copy(slot.info.uuid, device.uuid.begin());
  device.total_bytes = slot.info.total_bytes;
  device.shares_host_memory = *reinterpret_cast<const char*>(&slot.info.shares_host_memory) != 0;
  device.live_bytes = level_of(slot.live_bytes);
  device.own_bytes = level_of(slot.own_bytes);
  return device;
}

timeline::Identity identity_of(const protocol::SegmentHeader& header) {
  const std::uint32_t call_count = read_once(header.call_count);
  const std::uint32_t mode = read_once(header.mode);
  if (call_count > protocol::kMaxCalls ||
      mode > static_cast<std::uint32_t>(protocol::Mode::kFast)) {
    throw std::runtime_error(kDamaged);
  }
  timeline::Identity identity;
  identity.rank = header.rank;
  identity.command = unpack_command(header.command, read_once(header.command_bytes));
  identity.start_ns = header.start_ns;
  identity.mode = static_cast<protocol::Mode>(mode);
  identity.pool_enabled = header.pool_enabled != 0;
  identity.overlap_enabled = header.overlap_enabled != 0;
  identity.injected = header.injected != 0;
  for (std::uint32_t call = 0; call < call_count; ++call) {
    identity.call_names.push_back(text_of(header.call_names[call].text));
  }
  return identity;
}

}  // namespace

void SegmentReader::Unmap::operator()(protocol::SegmentHeader* header) const {
  munmap(header, bytes);
}

SegmentReader::SegmentReader(const protocol::Descriptor& segment) {
  // Where the file allows it, rule out the SIGBUS that truncating it would cause here.
  fcntl(segment.get(), F_ADD_SEALS, F_SEAL_SHRINK);
  struct stat status {};
  if (fstat(segment.get(), &status) != 0) {
    throw std::runtime_error("its shared memory did not reach the watcher");
  }
  const auto bytes = static_cast<std::size_t>(status.st_size);
  if (bytes < sizeof(protocol::SegmentHeader)) throw std::runtime_error(kDamaged);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, segment.get(), 0);
  if (memory == MAP_FAILED) {
    throw std::runtime_error(std::string("its shared memory could not be mapped: ") +
                             std::strerror(errno));
  }
  header_ = {static_cast<protocol::SegmentHeader*>(memory), Unmap{bytes}};

  if (header_->magic != protocol::kSegmentMagic) throw std::runtime_error(kDamaged);
  if (header_->version != protocol::kSegmentVersion ||
      header_->counter_count != protocol::kCounterCount) {
    throw std::runtime_error("its libgpuopt.so is of another version than the gpuopt program");
  }
  lane_count_ = read_once(header_->lane_count);
  ring_bytes_ = read_once(header_->ring_bytes);
  const std::size_t lane_bytes = sizeof(protocol::LaneHeader) + ring_bytes_;
  if (!std::has_single_bit(ring_bytes_) || ring_bytes_ < alignof(protocol::LaneHeader) ||
      lane_count_ > (bytes - sizeof(protocol::SegmentHeader)) / lane_bytes) {
    throw std::runtime_error(kDamaged);
  }
  identity_ = identity_of(*header_);
  drained_.resize(lane_count_);
}

std::uint32_t SegmentReader::lanes_used() const {
  return std::min(header_->lanes_used.load(std::memory_order_acquire), lane_count_);
}

protocol::LaneHeader& SegmentReader::lane(std::uint32_t index) const {
  return *protocol::lane_at(header_.get(), index, ring_bytes_);
}

bool SegmentReader::left_in_order() const {
  return header_->left_in_order.load(std::memory_order_acquire) != 0;
}

std::uint32_t SegmentReader::file_records() const {
  return header_->file_records.load(std::memory_order_acquire);
}

timeline::Snapshot SegmentReader::snapshot() const {
  timeline::Snapshot snapshot;
  snapshot.calls.resize(identity_.call_names.size());
  for (std::uint32_t index = 0, used = lanes_used(); index < used; ++index) {
    const protocol::LaneHeader& totals = lane(index);
    for (std::size_t counter = 0; counter < protocol::kCounterCount; ++counter) {
      snapshot.counters[counter] += totals.counters[counter].load(kRelaxed);
    }
    for (std::size_t call = 0; call < snapshot.calls.size(); ++call) {
      snapshot.calls[call].count += totals.calls[call].count.load(kRelaxed);
      snapshot.calls[call].errors += totals.calls[call].errors.load(kRelaxed);
      snapshot.calls[call].host_ns += totals.calls[call].host_ns.load(kRelaxed);
    }
  }
  snapshot.device_bytes = level_of(header_->device_bytes);
  snapshot.pinned_bytes = level_of(header_->pinned_bytes);
  snapshot.cached_bytes = level_of(header_->cached_bytes);
  const std::uint32_t devices = header_->devices_used.load(std::memory_order_acquire);
  for (std::uint32_t index = 0; index < std::min(devices, protocol::kMaxDevices); ++index) {
    snapshot.devices.push_back(device_of(header_->devices[index]));
  }
  return snapshot;
}

double SegmentReader::drain(std::vector<Batch>& batches) {
  std::uint64_t fullest = 0;
  for (std::uint32_t index = 0, used = lanes_used(); index < used; ++index) {
    protocol::LaneHeader& source = lane(index);
    const std::uint64_t written = source.written.load(std::memory_order_acquire);
    const std::uint64_t waiting = written - drained_[index];
    if (waiting == 0) continue;

    Batch& batch = batches.emplace_back();
    batch.lane = index;
    if (waiting > ring_bytes_) {
      // The position was overwritten. A record of no length tells the reader that some are lost.
      batch.resize(kRecordAlignment);
    } else {
      const std::byte* ring = protocol::ring_of(&source);
      const std::uint64_t begin = drained_[index] % ring_bytes_;
      const std::uint64_t before_wrap = std::min(waiting, ring_bytes_ - begin);
      batch.reserve(waiting);
      batch.insert(batch.end(), ring + begin, ring + begin + before_wrap);
      batch.insert(batch.end(), ring, ring + (waiting - before_wrap));
      fullest = std::max(fullest, waiting);
    }
    drained_[index] = written;
    source.drained.store(written, std::memory_order_release);
  }
  return static_cast<double>(fullest) / ring_bytes_;
}

std::vector<std::string> unpack_command(std::span<const char> packed, std::size_t bytes) {
  const std::string text(packed.data(), std::min(bytes, packed.size()));
  std::vector<std::string> command;
  for (std::size_t begin = 0; begin < text.size(); begin += command.back().size() + 1) {
    command.emplace_back(text.c_str() + begin);
  }
  return command;
}

}  // namespace gpuopt::watcher

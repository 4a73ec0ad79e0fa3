#include "analysis/timeline/event_codec.hpp"

#include <algorithm>
#include <cstring>

namespace gpuopt::timeline {
namespace {

using protocol::Effect;

constexpr std::uint8_t kCallEvent = 1;
constexpr std::uint8_t kFileEvent = 2;
constexpr std::uint8_t kThreadEvent = 3;
constexpr std::size_t kMaxNumberBytes = 10;
constexpr std::size_t kMostCallFields = 17;
constexpr std::size_t kUsualHeadBytes = 2;  // a type and a length
constexpr std::size_t kGrowthBytes = 4096;

// LEB128.
char* put(char* out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7U) *out++ = static_cast<char>(value | 0x80U);
  *out++ = static_cast<char>(value);
  return out;
}

char* put_all(char* out, auto... values) {
  ((out = put(out, static_cast<std::uint64_t>(values))), ...);
  return out;
}

// 0 past the end, which is how an event leaves out its last fields.
std::uint64_t take(std::string_view& in) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; !in.empty() && shift < 64; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(in.front());
    in.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

std::string_view take_bytes(std::string_view& in) {
  const std::uint64_t length = take(in);
  const std::string_view bytes = in.substr(0, length);
  in.remove_prefix(bytes.size());
  return bytes;
}

// Lanes are drained one after another, so time can step backwards.
std::uint64_t zigzag(std::uint64_t difference) {
  return difference << 1U ^ (0 - (difference >> 63U));
}

std::uint64_t unzigzag(std::uint64_t value) {
  return value >> 1U ^ (0 - (value & 1U));
}

CallEvent decode_call(std::string_view in, std::uint64_t& previous_ns, std::uint32_t thread) {
  CallEvent event;
  event.thread = thread;
  event.start_ns = previous_ns += unzigzag(take(in));
  event.duration_ns = take(in);
  event.call = static_cast<std::uint16_t>(take(in));
  event.effect = static_cast<Effect>(take(in));
  event.flags = static_cast<std::uint16_t>(take(in));
  event.device = static_cast<std::uint8_t>(take(in));
  event.status = static_cast<std::int32_t>(take(in));
  event.site = static_cast<std::uint32_t>(take(in));
  event.stream = take(in);
  for (std::uint64_t& detail : event.details) detail = take(in);
  return event;
}

FileEvent decode_file(std::string_view in) {
  FileEvent event;
  event.action = static_cast<protocol::FileAction>(take(in));
  event.time_ns = take(in);
  event.opened_ns = take(in);
  event.launches = take(in);
  event.open_flags = static_cast<std::uint32_t>(take(in));
  event.flags = static_cast<std::uint16_t>(take(in));
  event.path = take_bytes(in);
  event.new_path = take_bytes(in);
  return event;
}

// All but the details.
char* put_common_fields(char* out, const auto& call, std::uint64_t since_previous_ns,
                        std::uint64_t duration_ns, std::uint32_t site) {
  return put_all(out, zigzag(since_previous_ns), duration_ns, call.call, call.effect, call.flags,
                 call.device, static_cast<std::uint32_t>(call.status), site, call.stream);
}

char* put_details(char* out, const protocol::CallRecord& call, const CallNumbers& numbers) {
  if ((call.flags & protocol::call_flags::kFailed) != 0) return out;
  if (call.effect == Effect::kLaunch) {
    const protocol::LaunchPayload& launch = call.launch;
    return put_all(out, numbers.kernel, launch.grid[0], launch.grid[1], launch.grid[2],
                   launch.block[0], launch.block[1], launch.block[2], launch.shared_bytes);
  }
  if (call.effect == Effect::kCopy || call.effect == Effect::kSet) {
    const protocol::TransferPayload& transfer = call.transfer;
    return put_all(out, transfer.destination, transfer.source, transfer.bytes, transfer.direction);
  }
  if (call.effect != Effect::kAllocate && call.effect != Effect::kFree) return out;
  const protocol::MemoryPayload& memory = call.memory;
  const bool known_free = call.effect == Effect::kFree && memory.bytes != 0;
  return put_all(out, memory.address, memory.bytes, memory.kind, numbers.allocation_site,
                 known_free ? minus_or_zero(call.start_ns, memory.allocated_ns) : 0);
}

}  // namespace

inline char* EventEncoder::begin_event(std::size_t most_bytes) {
  const std::size_t needed = used_ + 1 + kMaxNumberBytes + most_bytes;
  if (needed > buffer_.size()) buffer_.resize(needed + kGrowthBytes);
  return buffer_.data() + used_ + kUsualHeadBytes;
}

// The fields are written first, and move only when their length takes more than one byte.
inline void EventEncoder::end_event(std::uint8_t type, char* end) {
  char* start = buffer_.data() + used_;
  const auto length = static_cast<std::size_t>(end - start) - kUsualHeadBytes;
  if (length >= 0x80) {
    char digits[kMaxNumberBytes];
    std::memmove(start + 1 + (put(digits, length) - digits), start + kUsualHeadBytes, length);
  }
  used_ += static_cast<std::size_t>(put_all(start, type, length) - start) + length;
}

inline char* EventEncoder::begin_call(std::uint32_t thread) {
  if (thread != thread_) {
    thread_ = thread;
    end_event(kThreadEvent, put(begin_event(kMaxNumberBytes), thread));
  }
  return begin_event(kMostCallFields * kMaxNumberBytes);
}

inline void EventEncoder::end_call(std::uint64_t start_ns, char* end) {
  const char* fields = buffer_.data() + used_ + kUsualHeadBytes;
  while (end != fields && end[-1] == 0) --end;
  end_event(kCallEvent, end);
  previous_ns_ = start_ns;
  ++count_;
}

[[gnu::flatten]] void EventEncoder::add(const protocol::CallRecord& call,
                                        const CallNumbers& numbers, std::uint32_t thread) {
  char* end = put_common_fields(begin_call(thread), call, call.start_ns - previous_ns_,
                                call.end_ns - call.start_ns, numbers.site);
  end_call(call.start_ns, put_details(end, call, numbers));
}

void EventEncoder::add(const CallEvent& event) {
  char* end = put_common_fields(begin_call(event.thread), event, event.start_ns - previous_ns_,
                                event.duration_ns, event.site);
  for (const std::uint64_t detail : event.details) end = put(end, detail);
  end_call(event.start_ns, end);
}

void EventEncoder::add(const FileEvent& event) {
  char* end = put_all(begin_event(8 * kMaxNumberBytes + event.path.size() + event.new_path.size()),
                      event.action, event.time_ns, event.opened_ns, event.launches,
                      event.open_flags, event.flags);
  for (const std::string* path : {&event.path, &event.new_path})
    end = std::ranges::copy(*path, put(end, path->size())).out;
  end_event(kFileEvent, end);
  ++count_;
}

void EventEncoder::clear() {
  used_ = 0;
  count_ = 0;
  previous_ns_ = 0;
  thread_ = 0;
}

void EventEncoder::release_memory() {
  buffer_.resize(used_);
  buffer_.shrink_to_fit();
}

void decode_events(std::string_view block, const std::function<void(const Event&)>& visit) {
  std::uint64_t previous_ns = 0;
  std::uint32_t thread = 0;
  while (!block.empty()) {
    const std::uint64_t type = take(block);
    std::string_view body = take_bytes(block);
    if (type == kThreadEvent) thread = static_cast<std::uint32_t>(take(body));
    if (type == kCallEvent) visit(decode_call(body, previous_ns, thread));
    if (type == kFileEvent) visit(decode_file(body));
  }
}

}  // namespace gpuopt::timeline

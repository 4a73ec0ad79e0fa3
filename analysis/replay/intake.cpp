#include "analysis/replay/intake.hpp"

#include "analysis/timeline/names.hpp"

namespace gpuopt::replay {
namespace {

using protocol::Effect;
using protocol::MarkKind;
namespace call_flags = protocol::call_flags;

constexpr std::uint64_t kPerThreadStream = 2;
constexpr std::size_t kMaxRegions = 256;
constexpr std::size_t kMaxKnownStreams = 4096;
constexpr std::size_t kMaxRegionNameBytes = 200;
// CUDA stages an upload of up to this size without waiting for its stream.
constexpr std::uint64_t kLargestUnwaitedUpload = 64 << 10;

std::uint8_t at_most(std::uint32_t index, std::size_t limit) {
  return static_cast<std::uint8_t>(std::min<std::size_t>(index, limit - 1));
}

Nanos nanos(std::uint64_t time_ns) {
  return static_cast<Nanos>(time_ns);
}

std::uint64_t event_slot(std::uint64_t event) {
  return (event * 0x9e3779b97f4a7c15 >> 40U) % kMaxEvents;
}

std::uint64_t threads_of(const protocol::LaunchPayload& launch) {
  std::uint64_t threads = 1;
  for (const std::uint32_t side : launch.grid) threads *= std::max(side, 1U);
  for (const std::uint32_t side : launch.block) threads *= std::max(side, 1U);
  return threads;
}

bool copy_waits(const Op& copy) {
  if (copy.has(call_flags::kWaitSkipped)) return false;
  if (copy.is_opencl || !copy.has(call_flags::kPageable)) return copy.has(call_flags::kBlocking);
  return !copy.is_upload() || copy.amount > kLargestUnwaitedUpload;
}

}  // namespace

inline const Intake::CallTraits& Intake::traits_of(std::uint16_t call) {
  return call < traits_.size() && traits_[call].is_known ? traits_[call] : learn_traits(call);
}

const Intake::CallTraits& Intake::learn_traits(std::uint16_t call) {
  if (call >= traits_.size()) traits_.resize(call + 1);
  CallTraits& traits = traits_[call];
  const std::vector<std::string>& names = process_.identity.call_names;
  if (call >= names.size()) return traits;
  const auto named = [&](const char* part) { return names[call].find(part) != std::string::npos; };
  traits = {.is_known = true,
            .is_opencl = names[call].starts_with("cl"),
            .is_collective = names[call].starts_with("nccl") && !named("Comm"),
            .is_stream_ordered = named("Async"),
            // Kernels reach these through a mapping, a texture or a pointer that we do not follow.
            .hides_uses = named("MemCreate") || named("Array") || named("SVM"),
            .awaits = named("Event")                    ? Awaits::kUnknown
                      : named("Ctx") || named("Device") ? Awaits::kDevice
                                                        : Awaits::kStream};
  return traits;
}

// The library may be linked statically, or launch from a thread of its own.
bool Intake::is_collective_kernel(std::uint32_t kernel) {
  const std::vector<timeline::Kernel>& kernels = process_.patterns.kernels;
  while (collective_kernels_.size() < std::min<std::size_t>(kernel, kernels.size())) {
    const std::string name = timeline::qualified_name(kernels[collective_kernels_.size()].name);
    collective_kernels_.push_back(name.starts_with("nccl") || name.starts_with("rccl") ? 1 : 0);
  }
  return kernel >= 1 && kernel <= kernels.size() && collective_kernels_[kernel - 1] != 0;
}

inline Intake::Prelude& Intake::prelude_of(std::uint32_t thread) {
  const std::size_t index = at_most(thread, kMaxThreads);
  if (index >= preludes_.size()) preludes_.resize(index + 1);
  return preludes_[index];
}

Intake::Stream& Intake::stream_of(std::uint8_t device, std::uint64_t handle, std::uint8_t thread) {
  const bool is_legacy = handle < kPerThreadStream;
  const StreamKey key{device, is_legacy ? 0 : handle, handle == kPerThreadStream ? thread : 0};
  if (const auto found = streams_.find(key); found != streams_.end()) return found->second;
  if (streams_.size() == kMaxKnownStreams) return other_streams_;
  return streams_[key] = {std::nullopt, is_legacy ? Order::kLegacy : Order::kOrdered};
}

template <typename OpOrMark>
inline void Intake::place_in_stream(OpOrMark& item, std::uint64_t handle) {
  const Stream& stream = *recent_streams_.get({handle, item.device << 8U | item.thread}, [&] {
    Stream& used = stream_of(item.device, handle, item.thread);
    if (!used.index) used.index = at_most(used_streams_++, kMaxStreams);
    return &used;
  });
  item.stream = stream.index.value_or(kOtherStreams);
  item.order = stream.order;
}

void Intake::add_call(const protocol::CallRecord& call, const timeline::CallNumbers& numbers,
                      std::uint32_t thread) {
  Prelude& prelude = prelude_of(thread);
  const std::optional<Kind> prelude_is_for = std::exchange(prelude.is_for, std::nullopt);
  const std::optional<Kind> kind = kind_of(call.effect);
  if ((call.flags & call_flags::kFailed) != 0 || !kind) return;
  const CallTraits& traits = traits_of(call.call);
  Op& op = arrivals_.add_op(at_most(thread, kMaxThreads), nanos(call.start_ns), nanos(call.end_ns));
  op.device = at_most(call.device, kMaxDevices);
  op.kind = *kind;
  op.flags = call.flags;
  op.site = numbers.site;
  op.is_opencl = traits.is_opencl;
  if (call.effect == Effect::kLaunch) {
    op.kernel = numbers.kernel;
    op.is_collective = traits.is_collective || is_collective_kernel(op.kernel);
    op.amount = threads_of(call.launch);
    op.is_blind = prelude_is_for != Kind::kLaunch;
  } else if (call.effect == Effect::kCopy || call.effect == Effect::kSet) {
    op.object = call.transfer.destination;
    op.source = call.transfer.source;
    op.amount = call.transfer.bytes;
    if (op.kind == Kind::kCopy) op.direction = call.transfer.direction;
    if (op.kind == Kind::kCopy && copy_waits(op)) op.awaits = Awaits::kStream;
  } else if (call.effect == Effect::kWait) {
    op.awaits = prelude_is_for == Kind::kWait ? prelude.awaits : traits.awaits;
    if (op.has(call_flags::kWaitSkipped)) op.awaits = Awaits::kNothing;
    if (op.awaits == Awaits::kEvent) op.object = event_slot(prelude.words.front());
  } else {
    op.object = call.memory.address;
    op.amount = call.memory.bytes;
    op.memory = call.memory.kind;
    op.is_blind = traits.hides_uses;
    if (op.kind == Kind::kFree) op.site = numbers.allocation_site;
    const bool goes_on =
        traits.is_opencl || traits.is_stream_ordered || op.has(call_flags::kWaitSkipped);
    if (op.kind == Kind::kFree && !goes_on) op.awaits = Awaits::kDevice;
  }
  if (op.uses_device() || op.awaits == Awaits::kStream) {
    place_in_stream(op, call.stream);
    if (op.is_opencl) op.order = Order::kIndependent;
  }
  if (prelude_is_for == op.kind && op.uses_device()) {
    op.first_word = static_cast<std::uint32_t>(window_.words.size());
    op.word_count = prelude.word_count;
    for (const std::uint64_t word : std::span(prelude.words).first(op.word_count))
      window_.words.push_back(word);
  }
}

bool Intake::add_addresses(timeline::Bytes record, std::uint32_t thread) {
  protocol::AddressesRecord head;
  if (!timeline::take(record, head) || head.count > protocol::kMaxLaunchAddresses ||
      record.size() < head.count * sizeof(std::uint64_t)) {
    return false;
  }
  Prelude& prelude = prelude_of(thread);
  prelude.is_for = Kind::kLaunch;
  prelude.word_count = static_cast<std::uint8_t>(head.count);
  for (std::uint64_t& word : std::span(prelude.words).first(head.count))
    timeline::take(record, word);
  return true;
}

bool Intake::add_content(timeline::Bytes record, std::uint32_t thread) {
  protocol::ContentRecord content;
  if (!timeline::take(record, content)) return false;
  Prelude& prelude = prelude_of(thread);
  prelude.is_for = Kind::kCopy;
  prelude.word_count = content.has_hash != 0 ? 2 : 1;
  prelude.words[0] = content.fingerprint;
  prelude.words[1] = content.hash;
  return true;
}

std::uint16_t Intake::region_named(const std::string& name) {
  if (const auto found = regions_.find(name); found != regions_.end()) return found->second;
  std::vector<timeline::Region>& regions = process_.time.regions;
  if (regions.size() == kMaxRegions) return 0;
  regions.push_back({timeline::valid_utf8(name)});
  return regions_[name] = static_cast<std::uint16_t>(regions.size());
}

void Intake::announce_wait(Awaits awaits, std::uint64_t event, std::uint32_t thread) {
  Prelude& prelude = prelude_of(thread);
  // A wait for several events is taken for one for all of the device's work.
  prelude.awaits = prelude.is_for == Kind::kWait ? Awaits::kUnknown : awaits;
  prelude.is_for = Kind::kWait;
  prelude.words[0] = event;
}

bool Intake::add_mark(timeline::Bytes record, std::uint32_t thread) {
  protocol::MarkRecord given;
  if (!timeline::take(record, given)) return false;
  const auto add = [&](Mark::Kind kind) -> Mark& {
    Mark& mark = arrivals_.add_mark(at_most(thread, kMaxThreads), nanos(given.time_ns));
    mark.kind = kind;
    mark.object = given.object;
    mark.device = at_most(given.device, kMaxDevices);
    return mark;
  };
  switch (given.kind) {
    case MarkKind::kHostAwaitsEvent:
      announce_wait(Awaits::kEvent, given.object, thread);
      return true;
    case MarkKind::kHostAwaitsDevice:
      announce_wait(Awaits::kDevice, given.object, thread);
      return true;
    case MarkKind::kHostAwaitsUnknown:
      announce_wait(Awaits::kUnknown, given.object, thread);
      return true;
    case MarkKind::kStreamIsIndependent:
    case MarkKind::kStreamIsOrdered:
      stream_of(at_most(given.device, kMaxDevices), given.stream, 0).order =
          given.kind == MarkKind::kStreamIsOrdered ? Order::kOrdered : Order::kIndependent;
      return true;
    case MarkKind::kEventRecorded:
    case MarkKind::kStreamAwaitsEvent: {
      Mark& mark = add(given.kind == MarkKind::kEventRecorded ? Mark::Kind::kRecordEvent
                                                              : Mark::Kind::kAwaitEvent);
      mark.object = event_slot(given.object);
      place_in_stream(mark, given.stream);
      return true;
    }
    case MarkKind::kPrefetched:
      add(Mark::Kind::kPrefetch);
      return true;
    case MarkKind::kEscaped:
      add(Mark::Kind::kEscape);
      return true;
    case MarkKind::kOpaque:
    case MarkKind::kPolled:
      add(Mark::Kind::kWatch);
      return true;
    case MarkKind::kRangeBegan: {
      std::string name;
      if (!timeline::take_text(record, name)) return false;
      add(Mark::Kind::kBeginRange).region = region_named(name.substr(0, kMaxRegionNameBytes));
      return true;
    }
    case MarkKind::kRangeEnded:
      add(Mark::Kind::kEndRange);
      return true;
    default:
      return false;
  }
}

}  // namespace gpuopt::replay

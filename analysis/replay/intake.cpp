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
constexpr Nanos kKeptBack = 20 * kMillisecond;

std::uint8_t at_most(std::uint32_t index, std::size_t limit) {
  return static_cast<std::uint8_t>(std::min<std::size_t>(index, limit - 1));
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

const Intake::CallTraits& Intake::traits_of(std::uint16_t call) {
  if (call >= traits_.size()) traits_.resize(call + 1);
  CallTraits& traits = traits_[call];
  const std::vector<std::string>& names = process_.identity.call_names;
  if (traits.is_known || call >= names.size()) return traits;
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
  while (collective_kernels_.size() < kernels.size()) {
    const std::string name = timeline::qualified_name(kernels[collective_kernels_.size()].name);
    collective_kernels_.push_back(name.starts_with("nccl") || name.starts_with("rccl"));
  }
  return kernel >= 1 && kernel <= kernels.size() && collective_kernels_[kernel - 1];
}

Intake::Prelude& Intake::prelude_of(std::uint32_t thread) {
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

void Intake::place(Op& op, std::uint8_t device, std::uint64_t stream, std::uint32_t thread) {
  op.thread = at_most(thread, kMaxThreads);
  op.device = at_most(device, kMaxDevices);
  const bool names_stream = op.uses_device() || op.awaits == Awaits::kStream ||
                            op.kind == Kind::kRecordEvent || op.kind == Kind::kAwaitEvent;
  if (!names_stream) return;
  Stream& known = stream_of(op.device, stream, op.thread);
  if (!known.index) known.index = at_most(used_streams_++, kMaxStreams);
  op.stream = *known.index;
  op.order = op.is_opencl ? Order::kIndependent : known.order;
}

void Intake::add_call(const protocol::CallRecord& call, const timeline::CallNumbers& numbers,
                      std::uint32_t thread) {
  Prelude& prelude = prelude_of(thread);
  const std::optional<Kind> prelude_is_for = std::exchange(prelude.is_for, std::nullopt);
  const std::optional<Kind> kind = kind_of(call.effect);
  if ((call.flags & call_flags::kFailed) != 0 || !kind) return;
  const CallTraits& traits = traits_of(call.call);
  Op& op = ops_.emplace_back();
  op.start = static_cast<Nanos>(call.start_ns);
  op.end = static_cast<Nanos>(call.end_ns);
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
  place(op, call.device, call.stream, thread);
  if (prelude_is_for == op.kind && op.uses_device()) {
    op.first_word = static_cast<std::uint32_t>(words_.size());
    op.word_count = static_cast<std::uint8_t>(prelude.words.size());
    words_.insert(words_.end(), prelude.words.begin(), prelude.words.end());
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
  prelude.words.resize(head.count);
  for (std::uint64_t& word : prelude.words) timeline::take(record, word);
  return true;
}

bool Intake::add_content(timeline::Bytes record, std::uint32_t thread) {
  protocol::ContentRecord content;
  if (!timeline::take(record, content)) return false;
  Prelude& prelude = prelude_of(thread);
  prelude.is_for = Kind::kCopy;
  prelude.words.assign(1, content.fingerprint);
  if (content.has_hash != 0) prelude.words.push_back(content.hash);
  return true;
}

std::uint16_t Intake::region_named(const std::string& name) {
  if (const auto found = regions_.find(name); found != regions_.end()) return found->second;
  std::vector<timeline::Region>& regions = process_.time.regions;
  if (regions.size() == kMaxRegions) return 0;
  regions.push_back({timeline::valid_utf8(name)});
  return regions_[name] = static_cast<std::uint16_t>(regions.size());
}

bool Intake::add_mark(timeline::Bytes record, std::uint32_t thread) {
  protocol::MarkRecord mark;
  if (!timeline::take(record, mark)) return false;
  Op op{.start = static_cast<Nanos>(mark.time_ns), .end = op.start, .object = mark.object};
  const auto announce_wait = [&](Awaits awaits) {
    Prelude& prelude = prelude_of(thread);
    // A wait for several events is taken for one for all of the device's work.
    prelude.awaits = prelude.is_for == Kind::kWait ? Awaits::kUnknown : awaits;
    prelude.is_for = Kind::kWait;
    prelude.words.assign(1, mark.object);
    return true;
  };
  switch (mark.kind) {
    case MarkKind::kHostAwaitsEvent:
      return announce_wait(Awaits::kEvent);
    case MarkKind::kHostAwaitsDevice:
      return announce_wait(Awaits::kDevice);
    case MarkKind::kHostAwaitsUnknown:
      return announce_wait(Awaits::kUnknown);
    case MarkKind::kStreamIsIndependent:
    case MarkKind::kStreamIsOrdered:
      stream_of(at_most(mark.device, kMaxDevices), mark.stream, 0).order =
          mark.kind == MarkKind::kStreamIsOrdered ? Order::kOrdered : Order::kIndependent;
      return true;
    case MarkKind::kEventRecorded:
    case MarkKind::kStreamAwaitsEvent:
      op.kind = mark.kind == MarkKind::kEventRecorded ? Kind::kRecordEvent : Kind::kAwaitEvent;
      op.object = event_slot(mark.object);
      break;
    case MarkKind::kPrefetched:
      op.kind = Kind::kPrefetch;
      break;
    case MarkKind::kEscaped:
      op.kind = Kind::kEscape;
      break;
    case MarkKind::kOpaque:
    case MarkKind::kPolled:
      op.kind = Kind::kWatch;
      break;
    case MarkKind::kRangeBegan: {
      std::string name;
      if (!timeline::take_text(record, name)) return false;
      op.kind = Kind::kBeginRange;
      op.region = region_named(name.substr(0, kMaxRegionNameBytes));
      break;
    }
    case MarkKind::kRangeEnded:
      op.kind = Kind::kEndRange;
      break;
    default:
      return false;
  }
  place(op, mark.device, mark.stream, thread);
  ops_.push_back(op);
  return true;
}

void Intake::take(bool all, Window& window) {
  // Within a thread, the order of the records stands.
  std::array<Nanos, kMaxThreads> latest{};
  for (Op& op : ops_) {
    op.start = std::max(op.start, latest[op.thread]);
    latest[op.thread] = op.end = std::max(op.end, op.start);
  }
  if (!std::ranges::is_sorted(ops_, {}, &Op::start)) std::ranges::stable_sort(ops_, {}, &Op::start);
  auto cut = ops_.end();
  if (!all && !ops_.empty()) {
    cut = std::max(std::ranges::lower_bound(ops_, ops_.back().start - kKeptBack, {}, &Op::start),
                   ops_.end() - static_cast<std::ptrdiff_t>(ops_.size() / 8));
  }
  window.ops.assign(cut, ops_.end());
  ops_.erase(cut, ops_.end());
  std::swap(window.ops, ops_);
  std::swap(window.words, words_);
  words_.clear();
  for (Op& op : ops_) {
    const std::span<const std::uint64_t> words = window.words_of(op);
    op.first_word = static_cast<std::uint32_t>(words_.size());
    words_.insert(words_.end(), words.begin(), words.end());
  }
}

}  // namespace gpuopt::replay

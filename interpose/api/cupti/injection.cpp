// libgpuopt.so as CUDA_INJECTION64_PATH. The driver loads it privately, so no call reaches a hook:
// the counts of calls come from CUPTI's callbacks, and all else from its activity records.

#include <map>
#include <string_view>
#include <vector>

#include "interpose/api/cuda_driver/cuda_vendor.hpp"
#include "interpose/api/cupti/tracer.hpp"
#include "interpose/loader/binding.hpp"
#include "interpose/loader/dynamic_section.hpp"
#include "interpose/loader/entry_point.hpp"
#include "interpose/loader/lookup.hpp"
#include "interpose/loader/settings.hpp"
#include "interpose/record/call.hpp"
#include "interpose/record/log.hpp"

namespace gpuopt::cupti {
namespace {

using protocol::Counter;
using protocol::Effect;
using protocol::MemoryKind;

// A CallRecord with this index was made from the device's activity, and has no host time.
constexpr std::uint16_t kNoCall = UINT16_MAX;

constinit thread_local bool is_describing = false;

class Injection final : public Client {
 public:
  std::span<const CUpti_ActivityKind> more_kinds() const override {
    static constexpr CUpti_ActivityKind kMemory[] = {CUPTI_ACTIVITY_KIND_MEMORY2};
    return kMemory;
  }

  CUptiResult enable_callbacks(const Library& library, CUpti_SubscriberHandle us) override {
    std::uint64_t theirs = 0;
    library.timestamp(&theirs);
    clock_offset_ns_ = record::now_ns() - theirs;
    return library.enable_domain(1, us, CUPTI_CB_DOMAIN_DRIVER_API);
  }

  void on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData& call) override;
  void before_flush() override;
  std::uint8_t device_index(record::Session& session, std::uint32_t ordinal) override;
  bool on_activity(record::Thread& thread, const Activity& activity, std::uint8_t device) override;

 private:
  static constexpr std::size_t kCallbackIds = 2048;
  static constexpr std::uint16_t kNoRow = UINT16_MAX;

  const loader::EntryPoint* entry_of(CUpti_CallbackId id, const char* symbol);
  bool add_memory(record::Thread& thread, const Activity& activity, protocol::CallRecord& made);

  std::uint64_t clock_offset_ns_ = 0;
  std::atomic<std::uint16_t> rows_[kCallbackIds] = {};  // an entry point's id + 1
  std::vector<protocol::DeviceInfo> devices_;
  std::atomic<bool> has_devices_ = false;
  std::map<std::uint64_t, record::Allocation> blocks_;
};

const loader::EntryPoint* Injection::entry_of(CUpti_CallbackId id, const char* symbol) {
  if (id >= kCallbackIds) return nullptr;
  std::uint16_t row = rows_[id].load(std::memory_order_relaxed);
  if (row == 0) {
    const loader::EntryPoint* entry = loader::find_entry_point(symbol);
    row = entry != nullptr ? static_cast<std::uint16_t>(entry->id() + 1) : kNoRow;
    rows_[id].store(row, std::memory_order_relaxed);
  }
  return row == kNoRow ? nullptr : &loader::entry_points()[row - 1];
}

void Injection::on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  const loader::EntryPoint* entry = is_describing ? nullptr : entry_of(id, call.functionName);
  record::Thread* thread = entry != nullptr ? record::Thread::current() : nullptr;
  if (thread == nullptr) return;
  if (call.callbackSite == CUPTI_API_ENTER) {
    *call.correlationData = record::now_ns();
    return;
  }
  // The call during which we subscribed has no start.
  const std::uint64_t now = record::now_ns();
  const std::uint64_t start = *call.correlationData;
  const bool has_start = start >= thread->session.segment().start_ns && start <= now;
  const CUresult status = *static_cast<const CUresult*>(call.functionReturnValue);
  thread->lane.count_call(entry->id(), status != CUDA_SUCCESS && status != CUDA_ERROR_NOT_READY,
                          has_start ? now - start : 0);
  if (status != CUDA_SUCCESS) return;
  const std::string_view name = entry->name;
  if (name.ends_with("Synchronize")) thread->lane.count(Counter::kWaits);
  if (name == "cuGraphLaunch") {
    thread->lane.count(Counter::kLaunches);
    thread->lane.count(Counter::kGraphLaunches);
  }
}

void Injection::before_flush() {
  if (has_devices_.load()) return;
  const auto count_devices = reinterpret_cast<decltype(&cuDeviceGetCount)>(
      loader::find_from_module("libcuda.so.1", "cuDeviceGetCount"));
  cuda::CudaVendor vendor;
  int count = 0;
  is_describing = true;
  if (count_devices != nullptr && count_devices(&count) == CUDA_SUCCESS &&
      vendor.load(reinterpret_cast<void*>(count_devices)) == nullptr) {
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      devices_.push_back(vendor.describe_device(ordinal));
    }
    has_devices_.store(true);
  }
  is_describing = false;
}

std::uint8_t Injection::device_index(record::Session& session, std::uint32_t ordinal) {
  if (const std::optional<std::uint8_t> index = session.find_device(this, ordinal)) return *index;
  const protocol::DeviceInfo unnamed{
      .api = "cuda", .name = "unknown", .uuid = {}, .total_bytes = 0, .shares_host_memory = false};
  const bool is_known = has_devices_.load() && ordinal < devices_.size();
  return session.add_device(this, ordinal, is_known ? devices_[ordinal] : unnamed);
}

bool Injection::add_memory(record::Thread& thread, const Activity& activity,
                           protocol::CallRecord& made) {
  const bool allocates = activity.effect == Effect::kAllocate;
  record::Allocation block{activity.address, activity.amount, made.start_ns, 0,
                           activity.memory,  made.device};
  // An address that comes again went with its context.
  const auto earlier = blocks_.extract(activity.address);
  protocol::SegmentHeader& segment = thread.session.segment();
  const auto change_gauges = [&](const record::Allocation& changed, auto change) {
    const bool is_pinned = changed.kind == MemoryKind::kPinned;
    ((is_pinned ? segment.pinned_bytes : segment.device_bytes).*change)(changed.bytes);
    if (!is_pinned && changed.device != protocol::kUnknownDevice) {
      (segment.devices[changed.device].live_bytes.*change)(changed.bytes);
    }
  };
  if (earlier) change_gauges(earlier.mapped(), &protocol::Gauge::subtract);
  if (allocates) {
    blocks_[block.address] = block;
    change_gauges(block, &protocol::Gauge::add);
  } else if (earlier) {
    block = earlier.mapped();
  } else {
    return false;
  }
  if (block.kind == MemoryKind::kPinned) {
    thread.lane.count(allocates ? Counter::kHostAllocations : Counter::kHostFrees);
  } else {
    thread.lane.count(allocates ? Counter::kAllocations : Counter::kFrees);
    if (allocates) thread.lane.count(Counter::kAllocatedBytes, block.bytes);
  }
  made.memory = {block.address, block.bytes, block.allocated_ns, 0, block.kind};
  return true;
}

bool Injection::on_activity(record::Thread& thread, const Activity& activity, std::uint8_t device) {
  // As in the hooks' totals, a graph is one launch.
  if (activity.is_in_graph()) return true;
  protocol::CallRecord made{};
  made.call = kNoCall;
  made.flags = activity.flags;
  made.effect = activity.effect;
  made.device = device;
  made.stream = activity.stream;
  made.start_ns = made.end_ns =
      activity.has_times() ? activity.start_ns + clock_offset_ns_ : record::now_ns();
  record::Lane& lane = thread.lane;
  if (activity.effect == Effect::kLaunch) {
    thread.sites.define_kernel(lane, activity.kernel->key, activity.kernel->text.c_str());
    lane.count(Counter::kLaunches);
    made.launch = activity.launch;
  } else if (activity.effect == Effect::kSet) {
    lane.count(Counter::kSets);
    made.transfer = {0, 0, activity.amount, activity.direction};
  } else if (activity.effect == Effect::kCopy) {
    using enum protocol::Direction;
    lane.count(Counter::kCopies, activity.copies);
    lane.count(Counter::kCopiedBytes, activity.amount);
    if (activity.direction == kHostToDevice) lane.count(Counter::kUploadedBytes, activity.amount);
    if (activity.direction == kDeviceToHost) lane.count(Counter::kDownloadedBytes, activity.amount);
    made.transfer = {0, 0, activity.amount, activity.direction};
  } else if (!add_memory(thread, activity, made)) {
    return false;
  }
  lane.append(protocol::RecordType::kCall, made);
  return true;
}

// This very library, or another copy of it.
bool is_preloaded() {
  std::uintptr_t first = 0;
  loader::visit_modules([&](const loader::Module& module) {
    const std::string_view name = loader::DynamicSection(module).library_name();
    if (name == "libgpuopt.so") first = module.range.begin;
    return first != 0;
  });
  return first != 0 && !loader::scope_of(reinterpret_cast<const void*>(first));
}

void inject() {
  if (is_preloaded() || loader::settings().mode == protocol::Mode::kOff) return;
  loader::restrict_to_observing();
  // Without CUPTI nothing is seen, and a report would read 0 for what is unknown.
  if (const auto obstacle = loader::per_process<Tracer>().start(loader::per_process<Injection>())) {
    record::warn_directly({"there will be no report: CUPTI cannot be used: ", obstacle->reason});
  } else {
    record::log(protocol::LogLevel::kWarning,
                {"injected by the driver: call sites, files and checkpoints are not seen"});
  }
}

}  // namespace
}  // namespace gpuopt::cupti

// The driver calls this during the program's first cuInit. 1 is success.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  const gpuopt::loader::LoaderErrorGuard guard;
  gpuopt::cupti::inject();
  return 1;
}

#include "interpose/api/gpu/kernels.hpp"

namespace gpuopt::gpu {
namespace {

struct RecentKernels {
  static constexpr record::Local kLocal = record::Local::kKernels;

  // Bounds a program that loads code for ever.
  static constexpr std::size_t kMost = 1 << 14;

  record::FlatMap<Address, Kernels::Cached> by_handle;
};

}  // namespace

void Kernels::define(Address handle, const Kernel& kernel) {
  const std::optional<Kernel> before = known_.find(handle);
  known_.set(handle, kernel);
  if (before && before->name != kernel.name) epoch_.fetch_add(1);
}

void Kernels::unloaded(Address owner) {
  known_.remove_if(
      [&](const Kernel& kernel) { return kernel.owner == owner || kernel.owner == 0; });
  epoch_.fetch_add(1);
}

void Kernels::report_device(record::Lane& lane, Vendor& vendor, int ordinal, std::uint8_t index) {
  if (index == protocol::kUnknownDevice) return;
  device_indices_.set(ordinal, index);
  protocol::DeviceFactsRecord record = vendor.device_facts(ordinal);
  record.device = index;
  lane.append(protocol::RecordType::kDeviceFacts, record);
}

void Kernels::report_kernel(record::Lane& lane, Vendor& vendor, Address handle,
                            const Kernel& kernel) {
  if (kernel.name == nullptr) return;
  const std::uint64_t code = vendor.announce_code(lane, kernel);
  const std::uint64_t key = kernel.name->key ^ code;
  if (reported_.find(key)) return;
  const std::optional<int> ordinal = vendor.current_ordinal();
  const std::optional<std::uint8_t> index = ordinal ? device_indices_.find(*ordinal) : std::nullopt;
  if (!ordinal || !index) return;
  reported_.set(key, true);
  protocol::KernelFactsRecord record = vendor.kernel_facts(handle, kernel, *ordinal);
  record.device = *index;
  record.code = code;
  lane.append(protocol::RecordType::kKernelFacts, record,
              {std::string_view(kernel.name->text).substr(0, protocol::kMaxKernelNameBytes),
               record::with_nul("")});
}

Kernels::Cached& Kernels::describe(record::Thread& thread, Address handle, Vendor* vendor) {
  Cached* cached = thread.local<RecentKernels>().by_handle.find(handle);
  if (cached != nullptr && cached->epoch == epoch_.load(std::memory_order_acquire) &&
      (cached->is_reported || vendor == nullptr)) [[likely]]
    return *cached;
  return describe_anew(thread, handle, vendor);
}

Kernels::Cached& Kernels::describe_anew(record::Thread& thread, Address handle, Vendor* vendor) {
  auto& recent = thread.local<RecentKernels>().by_handle;
  if (recent.size() == RecentKernels::kMost) recent = {};
  Cached& cached = recent[handle];
  const std::uint64_t epoch = epoch_.load(std::memory_order_acquire);
  std::optional<Kernel> kernel = known_.find(handle);
  if (!kernel && vendor != nullptr) {
    kernel = vendor->identify_kernel(handle);
    known_.set(handle, *kernel);
  }
  cached = {};
  if (kernel) {
    cached.handle = handle;
    cached.epoch = epoch;
    cached.kernel = *kernel;
    cached.is_reported = vendor != nullptr;
    if (vendor != nullptr) report_kernel(thread.lane, *vendor, handle, *kernel);
  }
  return cached;
}

void Kernels::ask_for_parameters(Cached& cached, Vendor& vendor) {
  cached.asked_for_parameters = true;
  cached.parameter_bytes = vendor.parameter_bytes(cached.handle, cached.kernel);
}

}  // namespace gpuopt::gpu

#include "analysis/kernel/device_facts.hpp"

namespace gpuopt::kernel {
namespace {

using protocol::DeviceFactsRecord;

// Sixteen lanes of PCIe 3 up to Turing, of 4 for Ampere and Ada, and of 5 from Hopper on.
std::uint64_t assumed_link(const DeviceFactsRecord& record) {
  if (record.vendor != protocol::kNvidia || record.major == 0) return 0;
  const double gigatransfers = record.major < 8 ? 8 : record.major == 8 ? 16 : 32;
  return hardware::PcieLink{gigatransfers, 16}.bytes_per_s();
}

// NVIDIA's clock is half the data rate for every kind of memory. AMD's is so for the HBM2 of
// gfx90x, and another fraction elsewhere, which the runtime does not tell.
std::uint64_t memory_rate(const DeviceFactsRecord& record) {
  const bool is_double_rate =
      record.vendor == protocol::kNvidia ||
      (record.vendor == protocol::kAmd && record.major == 9 && record.minor == 0);
  return is_double_rate ? std::uint64_t{record.memory_khz} * 1000 * 2 * (record.memory_bus_bits / 8)
                        : 0;
}

}  // namespace

timeline::DeviceFacts device_facts(const DeviceFactsRecord& record,
                                   const std::string& pci_devices) {
  timeline::DeviceFacts facts{
      .device = record.device,
      .multiprocessors = record.multiprocessors,
      .memory_bytes_per_s = memory_rate(record),
      .is_cpu = record.is_cpu != 0,
      .vendor = record.vendor,
      .major = record.major,
      .minor = record.minor,
      .warp_threads = record.warp_threads,
      .threads_per_block = record.threads_per_block,
      .threads_per_multiprocessor = record.threads_per_multiprocessor,
      .blocks_per_multiprocessor = record.blocks_per_multiprocessor,
      .registers_per_block = record.registers_per_block,
      .registers_per_multiprocessor = record.registers_per_multiprocessor,
      .shared_bytes_per_block = record.shared_bytes_per_block,
      .shared_bytes_per_multiprocessor = record.shared_bytes_per_multiprocessor,
      .shared_bytes_reserved = record.shared_bytes_reserved,
      .cache_bytes = record.cache_bytes,
      .constant_bytes = record.constant_bytes};
  if (record.has_pci_address != 0)
    facts.pci_address = hardware::pci_address(record.pci_domain, record.pci_bus, record.pci_device);
  // Its copies cross no PCIe link.
  if (record.shares_host_memory != 0) return facts;
  if (const auto place = hardware::place_of(facts.pci_address, record.vendor, pci_devices))
    facts.link_bytes_per_s = place->link.bytes_per_s();
  if (facts.link_bytes_per_s == 0) {
    facts.link_bytes_per_s = assumed_link(record);
    facts.link_is_assumed = facts.link_bytes_per_s != 0;
  }
  return facts;
}

}  // namespace gpuopt::kernel

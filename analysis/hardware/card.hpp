#pragma once

// A device as its driver shows it, without a compute runtime. Nothing here changes a setting.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/hardware/pci.hpp"

namespace gpuopt::hardware {

// Each is missing where the device has no such sensor.
struct Reading {
  std::optional<double> joules{};  // since some moment in the past
  std::optional<double> watts{};
  std::optional<double> celsius{};
  std::optional<double> utilisation{};  // from 0 to 1
  std::optional<double> memory_bytes{};
  std::optional<double> core_mhz{};
  std::optional<double> memory_mhz{};
  std::optional<std::vector<std::string>> throttle_reasons{};
};

// Running at the power cap is normal under full load, unlike the other reasons.
inline constexpr const char* kPowerCap = "power cap";

// Empty text and 0 mean unknown.
struct Card {
  std::string uuid;  // 32 hexadecimal digits, as in a report
  std::function<Reading()> read;
  std::string pci_address{};
  std::uint32_t vendor = 0;
  std::string name{};
  std::string driver{};
  std::uint64_t memory_bytes = 0;
  std::uint64_t memory_bytes_per_s = 0;
  double power_limit_watts = 0;
  // For each active NVLink, the PCI address at its other end; empty for a switch.
  std::vector<std::string> nvlinks{};
  std::string xgmi_hive{};  // equal for the cards that xGMI joins
};

// Through NVML; none without its library, or if gpuopt was built without its header.
std::vector<Card> nvidia_cards();
// Through the files of the drivers amdgpu, and i915 or xe.
std::vector<Card> amd_cards(const std::string& pci_devices = kPciDevices);
std::vector<Card> intel_cards(const std::string& pci_devices = kPciDevices);
std::vector<Card> all_cards();

// Never by index: each runtime numbers devices its own way. A part of a card, such as a MIG
// instance, has a UUID of its own and the card's address. Null when none matches.
const Card* find_card(const std::vector<Card>& cards, const std::string& uuid,
                      const std::string& pci_address, std::uint32_t vendor);

}  // namespace gpuopt::hardware

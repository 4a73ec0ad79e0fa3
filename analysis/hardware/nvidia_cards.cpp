#include "analysis/hardware/card.hpp"

#ifdef GPUOPT_HAVE_NVML

#include <dlfcn.h>
#include <nvml.h>

#include <cctype>

#include "interpose/protocol/kernel_records.hpp"

// CUDA 13 deprecates the calls for temperature and throttling that older drivers have too.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define NVML(library, name) reinterpret_cast<decltype(&(name))>(dlsym(library, #name))

namespace gpuopt::hardware {
namespace {

template <typename Function, typename... Arguments>
bool succeeds(Function function, Arguments... arguments) {
  return function != nullptr && function(arguments...) == NVML_SUCCESS;
}

// For a call whose last argument takes the answer.
template <typename Value = unsigned, typename Function, typename... Arguments>
std::optional<Value> ask(Function function, Arguments... arguments) {
  Value value{};
  return succeeds(function, arguments..., &value) ? std::optional(value) : std::nullopt;
}

std::optional<double> scaled(const auto& value, double per_unit = 1) {
  return value ? std::optional(static_cast<double>(*value) / per_unit) : std::nullopt;
}

std::vector<std::string> reasons_in(unsigned long long bits) {
  constexpr std::pair<unsigned long long, const char*> kReasons[] = {
      {nvmlClocksThrottleReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown,
       "temperature"},
      {nvmlClocksThrottleReasonHwPowerBrakeSlowdown, "power brake"},
      {nvmlClocksThrottleReasonHwSlowdown, "hardware slowdown"},
      {nvmlClocksThrottleReasonSwPowerCap, kPowerCap}};
  std::vector<std::string> reasons;
  for (const auto& [mask, reason] : kReasons) {
    if ((bits & mask) != 0) reasons.emplace_back(reason);
  }
  return reasons;
}

Reading read(void* library, nvmlDevice_t device) {
  using Wide = unsigned long long;
  const auto clock = NVML(library, nvmlDeviceGetClockInfo);
  Reading reading{
      .joules = scaled(ask<Wide>(NVML(library, nvmlDeviceGetTotalEnergyConsumption), device), 1e3),
      .watts = scaled(ask(NVML(library, nvmlDeviceGetPowerUsage), device), 1e3),
      .celsius = scaled(ask(NVML(library, nvmlDeviceGetTemperature), device, NVML_TEMPERATURE_GPU)),
      .core_mhz = scaled(ask(clock, device, NVML_CLOCK_SM)),
      .memory_mhz = scaled(ask(clock, device, NVML_CLOCK_MEM))};
  if (const auto use = ask<nvmlUtilization_t>(NVML(library, nvmlDeviceGetUtilizationRates), device))
    reading.utilisation = use->gpu / 100.0;
  if (const auto memory = ask<nvmlMemory_t>(NVML(library, nvmlDeviceGetMemoryInfo), device))
    reading.memory_bytes = static_cast<double>(memory->total - memory->free);
  auto bits = ask<Wide>(NVML(library, nvmlDeviceGetCurrentClocksEventReasons), device);
  if (!bits) bits = ask<Wide>(NVML(library, nvmlDeviceGetCurrentClocksThrottleReasons), device);
  if (bits) reading.throttle_reasons = reasons_in(*bits);
  return reading;
}

// From "GPU-" and five groups of digits.
std::string digits_of(std::string uuid) {
  std::erase_if(uuid, [](unsigned char letter) { return std::isxdigit(letter) == 0; });
  return uuid;
}

template <typename Function, typename... Arguments>
std::string text_from(Function function, Arguments... arguments) {
  char text[NVML_DEVICE_NAME_V2_BUFFER_SIZE + 1] = {};
  return succeeds(function, arguments..., text, unsigned{sizeof text - 1}) ? text : "";
}

std::string address_in(const std::optional<nvmlPciInfo_t>& pci) {
  return pci ? pci_address(pci->domain, pci->bus, pci->device) : "";
}

std::vector<std::string> nvlinks_of(void* library, nvmlDevice_t device) {
  std::vector<std::string> ends;
  for (unsigned link = 0; link < NVML_NVLINK_MAX_LINKS; ++link) {
    if (ask<nvmlEnableState_t>(NVML(library, nvmlDeviceGetNvLinkState), device, link) !=
        NVML_FEATURE_ENABLED) {
      continue;
    }
    const auto kind = ask<nvmlIntNvLinkDeviceType_t>(
        NVML(library, nvmlDeviceGetNvLinkRemoteDeviceType), device, link);
    const auto end =
        ask<nvmlPciInfo_t>(NVML(library, nvmlDeviceGetNvLinkRemotePciInfo_v2), device, link);
    if (kind == NVML_NVLINK_DEVICE_TYPE_SWITCH) {
      ends.emplace_back();
    } else if (end) {
      ends.push_back(address_in(end));
    }
  }
  return ends;
}

Card describe(void* library, nvmlDevice_t device) {
  const auto memory = ask<nvmlMemory_t>(NVML(library, nvmlDeviceGetMemoryInfo), device);
  const std::uint64_t megahertz =
      ask(NVML(library, nvmlDeviceGetMaxClockInfo), device, NVML_CLOCK_MEM).value_or(0);
  const unsigned bus_bits = ask(NVML(library, nvmlDeviceGetMemoryBusWidth), device).value_or(0);
  return {
      .uuid = digits_of(text_from(NVML(library, nvmlDeviceGetUUID), device)),
      .read = [=] { return read(library, device); },
      .pci_address = address_in(ask<nvmlPciInfo_t>(NVML(library, nvmlDeviceGetPciInfo_v3), device)),
      .vendor = protocol::kNvidia,
      .name = text_from(NVML(library, nvmlDeviceGetName), device),
      .driver = text_from(NVML(library, nvmlSystemGetDriverVersion)),
      .memory_bytes = memory ? memory->total : 0,
      .memory_bytes_per_s = megahertz * 1'000'000 * 2 * (bus_bits / 8),
      .power_limit_watts =
          ask(NVML(library, nvmlDeviceGetEnforcedPowerLimit), device).value_or(0) / 1e3,
      .nvlinks = nvlinks_of(library, device)};
}

}  // namespace

// The library stays loaded for as long as the process runs.
std::vector<Card> nvidia_cards() {
  void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr || !succeeds(NVML(library, nvmlInit_v2))) return {};
  const unsigned count = ask(NVML(library, nvmlDeviceGetCount_v2)).value_or(0);
  std::vector<Card> cards;
  for (unsigned index = 0; index < count; ++index) {
    if (const auto device = ask<nvmlDevice_t>(NVML(library, nvmlDeviceGetHandleByIndex_v2), index))
      cards.push_back(describe(library, *device));
  }
  return cards;
}

}  // namespace gpuopt::hardware

#else

std::vector<gpuopt::hardware::Card> gpuopt::hardware::nvidia_cards() {
  return {};
}

#endif

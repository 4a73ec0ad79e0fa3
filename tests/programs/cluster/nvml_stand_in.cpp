// NVML for three devices, of which the second is the simulator's first and the third its second.
// Those two are joined by four NVLinks. The file that NVML_STAND_IN names may change what the
// second reads, with lines such as "celsius 90"; -1 is a sensor that it lacks.

#include <nvml.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

struct nvmlDevice_st {
  const char* uuid;
  unsigned bus;
  unsigned watts;
  unsigned celsius;
};

namespace {

constexpr unsigned long long kMemoryBytes = 4ULL << 30;
constexpr unsigned kLinks = 4;

nvmlDevice_st devices[] = {{"GPU-0badc0de-0000-0000-0000-000000000000", 0xe1, 70'000, 99},
                           {"GPU-67707573-696d-2d64-6576-6963652d2d00", 0xe2, 200, 61},
                           {"GPU-67707573-696d-2d64-6576-6963652d2d01", 0xe3, 200, 61}};

template <typename Value>
nvmlReturn_t give(nvmlDevice_t device, const std::string& sensor, long long usual, Value* answer,
                  long long scale = 1) {
  const char* path = std::getenv("NVML_STAND_IN");
  std::ifstream lines(path != nullptr && device == &devices[1] ? path : "");
  std::string name;
  for (long long value = 0; lines >> name >> value;) {
    if (name == sensor) usual = value;
  }
  if (usual < 0) return NVML_ERROR_NOT_SUPPORTED;
  *answer = static_cast<Value>(usual * scale);
  return NVML_SUCCESS;
}

nvmlReturn_t give_text(const char* text, char* answer, unsigned length) {
  std::snprintf(answer, length, "%s", text);
  return NVML_SUCCESS;
}

}  // namespace

nvmlReturn_t nvmlInit_v2() {
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char* version, unsigned length) {
  return give_text("580.0", version, length);
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  *count = std::size(devices);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  *device = &devices[index];
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned length) {
  return give_text(device->uuid, uuid, length);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t /*device*/, char* name, unsigned length) {
  return give_text("Stand-in", name, length);
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t* pci) {
  *pci = {};
  pci->bus = device->bus;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link,
                                      nvmlEnableState_t* state) {
  if (device == &devices[0]) return NVML_ERROR_NOT_SUPPORTED;
  *state = link < kLinks ? NVML_FEATURE_ENABLED : NVML_FEATURE_DISABLED;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t device, unsigned /*link*/,
                                                 nvmlPciInfo_t* pci) {
  return nvmlDeviceGetPciInfo_v3(&devices[device == &devices[1] ? 2 : 1], pci);
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long* energy) {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return give(device, "watts", device->watts, energy, now / std::chrono::milliseconds(1));
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* milliwatts) {
  return give(device, "watts", device->watts, milliwatts, 1000);
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t /*sensor*/,
                                      unsigned* celsius) {
  return give(device, "celsius", device->celsius, celsius);
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* rates) {
  return give(device, "utilisation", 97, &rates->gpu);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
  *memory = {kMemoryBytes, 0, 0};
  const nvmlReturn_t status = give(device, "memory_mib", 1024, &memory->used, 1 << 20);
  memory->free = memory->total - memory->used;
  return status;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned* clock) {
  return give(device, "mhz", type == NVML_CLOCK_MEM ? 2619 : 1980, clock);
}

// As under full load.
nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device,
                                                    unsigned long long* reasons) {
  return give(device, "reasons", nvmlClocksEventReasonSwPowerCap, reasons);
}

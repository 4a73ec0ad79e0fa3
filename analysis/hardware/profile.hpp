#pragma once

// What `gpuopt calibrate` has measured on one device, and the file that keeps it.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/timeline/kernel_facts.hpp"

namespace gpuopt::hardware {

struct DeviceKey {
  std::string api;
  std::string name;
  std::string uuid;  // without one, the host and the address tell the device
  std::string pci_address;
};

// An empty figure could not be measured.
struct Profile {
  DeviceKey device;
  std::string host{};
  std::string measured{};  // when, in ISO 8601
  std::uint64_t buffer_bytes = 0;
  std::optional<double> memory_bytes_per_s{};
  std::optional<double> flops{};
  std::optional<double> launch_s{};
  std::optional<double> launch_and_wait_s{};
  std::optional<double> allocation_s{};
  std::optional<double> pageable_upload_bytes_per_s{};
  std::optional<double> pageable_download_bytes_per_s{};
  std::optional<double> pinned_upload_bytes_per_s{};
  std::optional<double> pinned_download_bytes_per_s{};
  std::optional<double> peer_bytes_per_s{};
};

struct Figure {
  const char* key;
  const char* label;
  std::optional<double> Profile::*value;
};

inline constexpr std::array<Figure, 10> kFigures{{
    {"memory_bytes_per_s", "memory", &Profile::memory_bytes_per_s},
    {"flops", "arithmetic", &Profile::flops},
    {"launch_s", "launch", &Profile::launch_s},
    {"launch_and_wait_s", "launch and wait", &Profile::launch_and_wait_s},
    {"allocation_s", "allocate and free", &Profile::allocation_s},
    {"pageable_upload_bytes_per_s", "pageable upload", &Profile::pageable_upload_bytes_per_s},
    {"pageable_download_bytes_per_s", "pageable download", &Profile::pageable_download_bytes_per_s},
    {"pinned_upload_bytes_per_s", "pinned upload", &Profile::pinned_upload_bytes_per_s},
    {"pinned_download_bytes_per_s", "pinned download", &Profile::pinned_download_bytes_per_s},
    {"peer_bytes_per_s", "to the fastest peer", &Profile::peer_bytes_per_s},
}};

// setting is GPUOPT_PROFILES. Empty when there is no home to put them in.
std::string profiles_folder(std::string_view setting);
std::string profile_path(const std::string& folder, const DeviceKey& device);

std::string encode_profile(const Profile& profile);
// These throw std::runtime_error, with a message for the user. A profile that is not there is none.
void save_profile(const std::string& folder, const Profile& profile);
std::optional<Profile> load_profile(const std::string& folder, const DeviceKey& device);

// Puts the measured ceilings in place of the nominal ones.
void apply_profile(const Profile& profile, timeline::DeviceFacts& facts);

}  // namespace gpuopt::hardware

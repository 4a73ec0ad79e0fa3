#include "analysis/hardware/profile.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "analysis/timeline/file_io.hpp"
#include "analysis/timeline/proc_files.hpp"

namespace gpuopt::hardware {
namespace {

using Json = nlohmann::ordered_json;

// Keys may be added within a version.
constexpr int kVersion = 1;

std::string absolute_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && value[0] == '/' ? value : "";
}

Json or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Profile decode(const std::string& text, const DeviceKey& device) {
  const Json json = Json::parse(text);
  if (json.at("version").get<int>() > kVersion)
    throw std::runtime_error("it is from a newer release of gpuopt");
  Profile profile{device, json.value("host", ""), json.value("measured", ""),
                  json.value("buffer_bytes", std::uint64_t{0})};
  for (const Figure& figure : kFigures) {
    if (!json.contains(figure.key) || json[figure.key].is_null()) continue;
    const auto value = json[figure.key].get<double>();
    if (!(value > 0 && value < 1e19))
      throw std::runtime_error(std::string(figure.key) + " is out of range");
    profile.*figure.value = value;
  }
  return profile;
}

}  // namespace

std::string profiles_folder(std::string_view setting) {
  const std::string home = absolute_variable("HOME");
  if (setting.starts_with("~/") && !home.empty()) return home + std::string(setting.substr(1));
  if (!setting.empty()) return std::string(setting);
  if (const std::string data = absolute_variable("XDG_DATA_HOME"); !data.empty())
    return data + "/gpuopt/profiles";
  return home.empty() ? "" : home + "/.local/share/gpuopt/profiles";
}

std::string profile_path(const std::string& folder, const DeviceKey& device) {
  std::string name = device.uuid;
  if (name.empty()) name = timeline::own_host() + '-' + device.pci_address + '-' + device.name;
  name = device.api + '-' + name.substr(0, 200);
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '-');
  return folder + '/' + name + ".json";
}

std::string encode_profile(const Profile& profile) {
  Json json{{"version", kVersion},
            {"api", profile.device.api},
            {"name", profile.device.name},
            {"uuid", or_null(profile.device.uuid)},
            {"pci_address", or_null(profile.device.pci_address)},
            {"host", profile.host},
            {"measured", profile.measured},
            {"buffer_bytes", profile.buffer_bytes}};
  for (const Figure& figure : kFigures) {
    const std::optional<double>& value = profile.*figure.value;
    json[figure.key] = value ? Json(*value) : Json();
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

void save_profile(const std::string& folder, const Profile& profile) {
  if (folder.empty()) throw std::runtime_error("HOME is not set; give a folder in GPUOPT_PROFILES");
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw std::system_error(error, "cannot create " + folder);
  // An operator may calibrate once for all users.
  timeline::publish_file(profile_path(folder, profile.device), encode_profile(profile),
                         timeline::Readers::kEveryone);
}

std::optional<Profile> load_profile(const std::string& folder, const DeviceKey& device) {
  const std::string path = profile_path(folder, device);
  std::error_code ignored;
  if (folder.empty() || !std::filesystem::exists(path, ignored)) return std::nullopt;
  try {
    return decode(timeline::read_file(path), device);
  } catch (const std::exception& error) {
    throw std::runtime_error("the profile " + path + " cannot be used: " + error.what() +
                             "; gpuopt calibrate makes a new one");
  }
}

void apply_profile(const Profile& profile, timeline::DeviceFacts& facts) {
  const auto whole = [](const std::optional<double>& value) {
    return static_cast<std::uint64_t>(value.value_or(0));
  };
  facts.flops = whole(profile.flops);
  facts.peer_bytes_per_s = whole(profile.peer_bytes_per_s);
  facts.memory_is_measured = profile.memory_bytes_per_s.has_value();
  if (facts.memory_is_measured) facts.memory_bytes_per_s = whole(profile.memory_bytes_per_s);
  // The slower way, so that no copy is blamed for the other's speed.
  const std::uint64_t link = std::min(whole(profile.pinned_upload_bytes_per_s),
                                      whole(profile.pinned_download_bytes_per_s));
  if (link == 0) return;
  facts.link_bytes_per_s = link;
  facts.link_is_measured = true;
  facts.link_is_assumed = false;
}

}  // namespace gpuopt::hardware

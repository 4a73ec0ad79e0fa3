#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

namespace gpuopt::hardware {

// Empty when it cannot be read.
inline std::string line_in(const std::filesystem::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return line;
}

// The number that a file starts with, as in "0x10de" or "32.0 GT/s PCIe".
inline std::optional<double> number_in(const std::filesystem::path& file, double per_unit = 1) {
  const std::string line = line_in(file);
  char* end = nullptr;
  const double value = std::strtod(line.c_str(), &end);
  return end != line.c_str() ? std::optional(value / per_unit) : std::nullopt;
}

// Which of two files a chip has depends on its generation.
inline std::optional<double> either(const std::filesystem::path& first,
                                    const std::filesystem::path& second, double per_unit = 1) {
  const std::optional<double> value = number_in(first, per_unit);
  return value ? value : number_in(second, per_unit);
}

// For a folder such as hwmon, whose one entry has a number in its name.
inline std::filesystem::path first_in(const std::filesystem::path& folder,
                                      std::string_view prefix) {
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    if (entry.path().filename().string().starts_with(prefix)) return entry.path();
  }
  return folder / prefix;
}

}  // namespace gpuopt::hardware

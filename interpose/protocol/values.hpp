#pragma once

// Reads values as people type them. Case, surrounding spaces and a pair of quotes do not matter.
// What is negative, too large or ambiguous ("1,5 GiB") is refused.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace gpuopt::protocol {

std::string_view unwrap(std::string_view text);

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> lower_case_words);

std::optional<bool> parse_switch(std::string_view text);

// K, M, G, T and KiB to TiB are powers of 1024; KB to TB are powers of 1000; no unit means bytes.
std::optional<std::uint64_t> parse_bytes(std::string_view text);

// "25%" is 0.25. At most 100%.
std::optional<double> parse_share(std::string_view text);

// "120%" is 1200. The sign is needed: a bare 0.7 or 70 could mean either.
std::optional<std::uint64_t> parse_thousandths(std::string_view text);

// "85", "85C" or "85 °C".
std::optional<std::uint64_t> parse_millicelsius(std::string_view text);

// "500 ms", "1m30s". No unit means seconds.
std::optional<std::uint64_t> parse_nanoseconds(std::string_view text);

}  // namespace gpuopt::protocol

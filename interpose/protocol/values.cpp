#include "interpose/protocol/values.hpp"

#include <algorithm>

namespace gpuopt::protocol {
namespace {

using Wide = __uint128_t;

// Text copied from a web page or a spreadsheet brings no-break spaces along.
constexpr std::string_view kSpaces[] = {" ", "\t", "\r", "\n", "\xc2\xa0", "\xe2\x80\xaf"};

std::string_view trim(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

char lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

// digits / divisor, kept apart so that 1.5 GiB is exact.
struct Decimal {
  Wide digits = 0;
  std::uint64_t divisor = 1;

  std::optional<std::uint64_t> times(std::uint64_t unit) const {
    Wide product = 0;
    if (__builtin_mul_overflow(digits, Wide{unit}, &product) || product / divisor > UINT64_MAX) {
      return std::nullopt;
    }
    return static_cast<std::uint64_t>(product / divisor);
  }
};

// Removes a number and the spaces after it from the front of text.
std::optional<Decimal> take_number(std::string_view& text) {
  constexpr std::uint64_t kFinestDivisor = 1'000'000'000'000;
  Decimal number;
  bool any_digit = false;
  bool after_point = false;
  for (; !text.empty(); text.remove_prefix(1)) {
    const char next = text.front();
    if (next == '.' && !after_point) {
      after_point = true;
      continue;
    }
    if (next < '0' || next > '9') break;
    any_digit = true;
    if (number.divisor == kFinestDivisor) continue;
    number.digits = number.digits * 10 + static_cast<unsigned>(next - '0');
    if (after_point) number.divisor *= 10;
    if (number.digits / number.divisor > UINT64_MAX) return std::nullopt;
  }
  text = trim(text);
  return any_digit ? std::optional(number) : std::nullopt;
}

std::string_view take_word(std::string_view& text) {
  const std::size_t length = std::min(text.find_first_of("0123456789."), text.size());
  const std::string_view word(text.data(), length);
  text.remove_prefix(length);
  return word;
}

std::optional<std::uint64_t> size_unit(std::string_view unit) {
  if (is_one_of(unit, {"", "b", "byte", "bytes"})) return 1;
  const std::size_t power = std::string_view("kmgt").find(lower(unit.front()));
  if (power == std::string_view::npos) return std::nullopt;
  unit.remove_prefix(1);
  const bool binary = is_one_of(unit, {"", "i", "ib"});
  if (!binary && !is_one_of(unit, {"b"})) return std::nullopt;
  std::uint64_t bytes = 1;
  for (std::size_t step = 0; step <= power; ++step) bytes *= binary ? 1024 : 1000;
  return bytes;
}

constexpr std::uint64_t kSecond = 1'000'000'000;

std::optional<std::uint64_t> time_unit(std::string_view unit) {
  if (is_one_of(unit, {"ns"})) return 1;
  if (is_one_of(unit, {"us", "\xc2\xb5s", "\xce\xbcs"})) return 1'000;
  if (is_one_of(unit, {"ms", "msec", "millisecond", "milliseconds"})) return 1'000'000;
  if (is_one_of(unit, {"s", "sec", "secs", "second", "seconds"})) return kSecond;
  if (is_one_of(unit, {"m", "min", "mins", "minute", "minutes"})) return 60 * kSecond;
  if (is_one_of(unit, {"h", "hr", "hrs", "hour", "hours"})) return 3600 * kSecond;
  if (is_one_of(unit, {"d", "day", "days"})) return 86400 * kSecond;
  return std::nullopt;
}

}  // namespace

std::string_view unwrap(std::string_view text) {
  text = trim(text);
  if (text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'')) {
    return trim({text.data() + 1, text.size() - 2});
  }
  return text;
}

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> lower_case_words) {
  text = unwrap(text);
  return std::ranges::any_of(lower_case_words, [text](std::string_view word) {
    return std::ranges::equal(text, word, {}, lower);
  });
}

std::optional<bool> parse_switch(std::string_view text) {
  if (is_one_of(text, {"on", "yes", "y", "true", "1", "enable", "enabled"})) return true;
  if (is_one_of(text, {"off", "no", "n", "false", "0", "disable", "disabled"})) return false;
  return std::nullopt;
}

std::optional<std::uint64_t> parse_bytes(std::string_view text) {
  text = unwrap(text);
  const auto number = take_number(text);
  const auto unit = size_unit(text);
  if (!number || !unit) return std::nullopt;
  // "0.5" is more likely a share, or a size that lost its unit, than half a byte.
  if (*unit == 1 && number->digits % number->divisor != 0) return std::nullopt;
  return number->times(*unit);
}

std::optional<double> parse_share(std::string_view text) {
  text = unwrap(text);
  const auto number = take_number(text);
  if (!number || text != "%" || number->digits > Wide{number->divisor} * 100) return std::nullopt;
  return static_cast<double>(static_cast<std::uint64_t>(number->digits)) /
         static_cast<double>(number->divisor * 100);
}

std::optional<std::uint64_t> parse_thousandths(std::string_view text) {
  text = unwrap(text);
  const auto number = take_number(text);
  return number && text == "%" ? number->times(10) : std::nullopt;
}

std::optional<std::uint64_t> parse_millicelsius(std::string_view text) {
  text = unwrap(text);
  const auto number = take_number(text);
  const bool is_celsius = is_one_of(text, {"", "c", "°", "°c", "° c", "ºc", "℃", "celsius"});
  return number && is_celsius ? number->times(1000) : std::nullopt;
}

std::optional<std::uint64_t> parse_nanoseconds(std::string_view text) {
  text = unwrap(text);
  std::uint64_t total = 0;
  bool first = true;
  do {
    const auto number = take_number(text);
    if (!number) return std::nullopt;
    const auto unit = first && text.empty() ? kSecond : time_unit(take_word(text));
    const auto part = unit ? number->times(*unit) : std::nullopt;
    if (!part || __builtin_add_overflow(total, *part, &total)) return std::nullopt;
    first = false;
  } while (!text.empty());
  return total;
}

}  // namespace gpuopt::protocol

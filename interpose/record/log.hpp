#pragma once

#include <charconv>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "interpose/protocol/records.hpp"

namespace gpuopt::record {

// Sends the joined parts to the watcher, which writes the job's log and shows warnings.
[[gnu::noinline]] void log(protocol::LogLevel level, std::initializer_list<std::string_view> parts);

// For when there is no watcher to tell: one line on stderr.
void warn_directly(std::initializer_list<std::string_view> parts);

// A number as a part of a message.
class Decimal {
 public:
  explicit Decimal(std::uint64_t value)
      : length_(std::to_chars(digits_, digits_ + sizeof digits_, value).ptr - digits_) {}

  operator std::string_view() const { return {digits_, length_}; }

 private:
  char digits_[20];
  std::size_t length_;
};

}  // namespace gpuopt::record

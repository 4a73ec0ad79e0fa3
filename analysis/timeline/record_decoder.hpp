#pragma once

// Turns the untrusted bytes of a ring into checked values.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "interpose/protocol/records.hpp"

namespace gpuopt::timeline {

struct Module {
  std::string path;
  std::vector<std::uint8_t> build_id;
  std::uint64_t load_bias = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  bool operator==(const Module&) const = default;
};

// Paths are the file system's bytes, which need not be UTF-8.
struct FileEvent {
  protocol::FileAction action = protocol::FileAction::kOpened;
  std::uint64_t time_ns = 0;
  std::uint64_t opened_ns = 0;
  std::uint64_t launches = 0;
  std::uint32_t open_flags = 0;
  std::uint16_t flags = 0;
  std::string path{};
  std::string new_path{};
  std::uint64_t bytes = 0;  // at a close; 0 when unknown. It is not stored.

  bool operator==(const FileEvent&) const = default;
};

class RecordSink {
 public:
  virtual ~RecordSink() = default;
  virtual void on_call(const protocol::CallRecord& call) = 0;
  virtual void on_site(std::uint64_t key, std::span<const std::uint64_t> return_addresses) = 0;
  virtual void on_module(Module module) = 0;
  virtual void on_kernel(std::uint64_t key, const std::string& symbol) = 0;
  virtual void on_file(FileEvent event) = 0;
  virtual void on_log(protocol::LogLevel level, std::string text) = 0;
  // Any other type, with its header and still unchecked. False if it is malformed.
  virtual bool on_other(protocol::RecordType type, std::span<const std::byte> record) = 0;
};

// Returns how many records were malformed. A bad length counts once and ends the reading.
std::uint64_t decode_records(std::span<const std::byte> bytes, RecordSink& sink);

}  // namespace gpuopt::timeline

#include "analysis/timeline/record_decoder.hpp"

#include <array>

#include "analysis/timeline/record_bytes.hpp"

namespace gpuopt::timeline {
namespace {

using namespace protocol;

bool take_path(Bytes& bytes, std::string& path) {
  return take_text(bytes, path) && path.starts_with('/');
}

bool decode_call(Bytes bytes, RecordSink& sink) {
  CallRecord call;
  if (!take(bytes, call) || call.effect > Effect::kWait || call.end_ns < call.start_ns)
    return false;
  if ((call.flags & call_flags::kFailed) == 0) {
    const bool memory = call.effect == Effect::kAllocate || call.effect == Effect::kFree;
    if (memory && call.memory.kind > MemoryKind::kRegistered) return false;
    if (call.effect == Effect::kCopy && call.transfer.direction > Direction::kHostToHost) {
      return false;
    }
  }
  sink.on_call(call);
  return true;
}

bool decode_site(Bytes bytes, RecordSink& sink) {
  SiteRecord site;
  if (!take(bytes, site) || site.frame_count > kMaxFrames) return false;
  std::array<std::uint64_t, kMaxFrames> frames{};
  for (std::uint32_t i = 0; i < site.frame_count; ++i) {
    if (!take(bytes, frames[i])) return false;
  }
  sink.on_site(site.key, std::span(frames).first(site.frame_count));
  return true;
}

bool decode_module(Bytes bytes, RecordSink& sink) {
  ModuleRecord record;
  std::string path;
  if (!take(bytes, record) || !take_text(bytes, path)) return false;
  if (record.build_id_bytes > sizeof record.build_id || record.begin >= record.end) return false;
  sink.on_module({.path = std::move(path),
                  .build_id = {record.build_id, record.build_id + record.build_id_bytes},
                  .load_bias = record.load_bias,
                  .begin = record.begin,
                  .end = record.end});
  return true;
}

bool decode_kernel(Bytes bytes, RecordSink& sink) {
  KernelRecord record;
  std::string symbol;
  if (!take(bytes, record) || !take_text(bytes, symbol)) return false;
  sink.on_kernel(record.key, symbol);
  return true;
}

bool decode_file(Bytes bytes, RecordSink& sink) {
  FileRecord record;
  if (!take(bytes, record)) return false;
  if (record.action < FileAction::kOpened || record.action > FileAction::kRemoved) return false;
  FileEvent event{.action = record.action,
                  .time_ns = record.time_ns,
                  .opened_ns = record.opened_ns,
                  .launches = record.launches,
                  .open_flags = record.open_flags,
                  .flags = record.flags,
                  .bytes = record.bytes};
  if (!take_path(bytes, event.path)) return false;
  if (record.action == FileAction::kRenamed && !take_path(bytes, event.new_path)) return false;
  sink.on_file(std::move(event));
  return true;
}

bool decode_log(Bytes bytes, RecordSink& sink) {
  LogRecord record;
  std::string text;
  if (!take(bytes, record) || record.level >= LogLevel::kOff || !take_text(bytes, text))
    return false;
  sink.on_log(record.level, std::move(text));
  return true;
}

bool decode_one(RecordType type, Bytes bytes, RecordSink& sink) {
  switch (type) {
    case RecordType::kCall:
      return decode_call(bytes, sink);
    case RecordType::kSite:
      return decode_site(bytes, sink);
    case RecordType::kModule:
      return decode_module(bytes, sink);
    case RecordType::kKernel:
      return decode_kernel(bytes, sink);
    case RecordType::kFile:
      return decode_file(bytes, sink);
    case RecordType::kLog:
      return decode_log(bytes, sink);
    default:
      return sink.on_other(type, bytes);
  }
}

}  // namespace

std::uint64_t decode_records(Bytes bytes, RecordSink& sink) {
  std::uint64_t malformed = 0;
  while (!bytes.empty()) {
    RecordHeader header{};
    Bytes ahead = bytes;
    if (!take(ahead, header) || header.bytes == 0 || header.bytes % 8 != 0 ||
        header.bytes > bytes.size()) {
      return malformed + 1;
    }
    if (!decode_one(header.type, bytes.first(header.bytes), sink)) ++malformed;
    bytes = bytes.subspan(header.bytes);
  }
  return malformed;
}

}  // namespace gpuopt::timeline

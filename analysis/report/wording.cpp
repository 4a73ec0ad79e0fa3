#include "analysis/report/wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "analysis/timeline/names.hpp"

namespace gpuopt::report {
namespace {

using protocol::Counter;
using timeline::EndKind;

bool needs_quotes(std::string_view word) {
  return word.empty() ||
         word.find_first_of(" \t\n'\"\\$`|&;<>()*?[]{}#~!") != std::string_view::npos;
}

std::string why_off(const Report& report, const Optimisation& optimisation) {
  if (!optimisation.enabled) return "not used";
  return report.mode == "observe" ? "off in observe mode" : "switched off";
}

}  // namespace

std::string bytes(const Peak& peak) {
  return (peak.upper_bound ? "at most " : "") + bytes(peak.bytes);
}

std::string if_known(const std::optional<double>& seconds) {
  return seconds ? duration(*seconds) : "unknown";
}

std::string extent(std::uint64_t x, std::uint64_t y, std::uint64_t z) {
  std::string text = std::to_string(x);
  if (y > 1 || z > 1) text.append("x").append(std::to_string(y));
  if (z > 1) text.append("x").append(std::to_string(z));
  return text;
}

std::string calendar_time(std::uint64_t unix_ns) {
  const auto seconds = static_cast<std::time_t>(unix_ns / 1'000'000'000);
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  char text[32];
  return {text, std::strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts)};
}

std::string command_line(const std::vector<std::string>& arguments) {
  std::string line;
  for (const std::string& word : arguments) {
    if (!line.empty()) line += ' ';
    if (!needs_quotes(word)) {
      line += word;
      continue;
    }
    line += '\'';
    for (const char letter : word) line += letter == '\'' ? "'\\''" : std::string(1, letter);
    line += '\'';
  }
  return line;
}

std::string printable(std::string_view text) {
  const std::string valid = timeline::valid_utf8(text);
  std::string result;
  for (std::size_t i = 0; i < valid.size(); ++i) {
    const auto byte = static_cast<unsigned char>(valid[i]);
    const bool c1_control = byte == 0xc2 && static_cast<unsigned char>(valid[i + 1]) < 0xa0;
    if (c1_control) {
      result += fmt::format("\\u{:04x}", static_cast<unsigned char>(valid[++i]));
    } else if (byte < 0x20 || byte == 0x7f) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += valid[i];
    }
  }
  return result;
}

std::string shortened(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  std::size_t end = max_bytes - 3;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xc0U) == 0x80) --end;
  return std::string(text.substr(0, end)) + "...";
}

std::string short_name(std::string_view function) {
  std::string name = timeline::qualified_name(function);
  const std::size_t last = name.rfind("::");
  const std::size_t outer =
      last != std::string::npos && last > 0 ? name.rfind("::", last - 1) : std::string::npos;
  if (outer != std::string::npos) name.erase(0, outer + 2);
  return shortened(name, 48);
}

const char* state_name(EndKind kind) {
  switch (kind) {
    case EndKind::kRunning:
      return "running";
    case EndKind::kExited:
      return "exited";
    case EndKind::kExec:
      return "exec";
    case EndKind::kKilled:
      return "killed";
    case EndKind::kUnseen:
      return "unseen";
  }
  return "unknown";
}

std::string describe(const timeline::Ending& ending) {
  switch (ending.kind) {
    case EndKind::kRunning:
      return "is still running";
    case EndKind::kExited:
      return ending.exit_status ? fmt::format("exited with status {}", *ending.exit_status)
                                : "exited";
    case EndKind::kExec:
      return "became another program";
    case EndKind::kKilled:
      return "was killed";
    case EndKind::kUnseen:
      break;
  }
  return "ended";
}

std::string describe(const timeline::Frame& frame) {
  std::string place = fmt::format("{}:{}", timeline::file_name(frame.file), frame.line);
  if (frame.line == 0) {
    place = fmt::format("{}{}{:#x}", timeline::file_name(frame.module),
                        frame.module.empty() ? "" : "+", frame.offset);
  }
  if (frame.function.empty()) return place;
  return fmt::format("{} ({})", short_name(frame.function), place);
}

std::string describe_site(const AllocationPattern& pattern) {
  if (pattern.other) return "other sites";
  return pattern.site.empty() ? "an unknown site" : describe(pattern.site.front());
}

std::string describe_kernel(const LaunchPattern& pattern) {
  if (pattern.kind == "graph") return "graphs";
  if (pattern.kind == "other") return "other kernels";
  return pattern.kernel.name.empty() ? "unnamed kernels" : pattern.kernel.name;
}

std::string headline(const Report& report) {
  const Process* first = report.leader();
  const bool named = first != nullptr && !first->identity.command.empty();
  std::string text =
      named ? shortened(timeline::file_name(first->identity.command.front()), 40) : "the job";
  timeline::Ending ending{timeline::EndKind::kUnseen};
  if (first != nullptr && first->ending.kind != timeline::EndKind::kExec) ending = first->ending;
  const bool outlived = report.running && ending.kind != timeline::EndKind::kRunning;
  text += fmt::format(" {}{} after {} ({} mode", describe(ending),
                      outlived ? ", and its job is still running" : "", duration(report.duration_s),
                      report.mode);
  if (report.processes.size() > 1)
    text += ", " + counted(report.processes.size(), "process", "processes");
  if (report.nodes.size() > 1) text += " on " + counted(report.nodes.size(), "node");
  if (report.devices.size() == 1 && !report.devices.front().name.empty()) {
    text += ", " + shortened(report.devices.front().name, 48);
  } else if (report.devices.size() > 1) {
    text += ", " + counted(report.devices.size(), "device");
  }
  return text + ")";
}

std::string describe_pool(const Report& report) {
  if (!report.pool.enabled.value_or(false)) return why_off(report, report.pool);
  const std::uint64_t hits = report.counter(Counter::kPoolHits);
  const std::uint64_t tried = hits + report.counter(Counter::kPoolMisses);
  if (hits == 0) return "reused nothing";
  return fmt::format("served {} of {} ({}) from a cache that peaked at {}", number(hits),
                     counted(tried, "allocation"), percent(hits, tried), bytes(report.cached_peak));
}

std::string describe_overlap(const Report& report) {
  if (!report.overlap.enabled.value_or(false)) return why_off(report, report.overlap);
  std::string text;
  if (const std::uint64_t ahead = report.counter(Counter::kShadowCopies); ahead != 0) {
    text = fmt::format("sent {} ({}) ahead of earlier work", counted(ahead, "upload"),
                       bytes(report.counter(Counter::kShadowBytes)));
  }
  if (const std::uint64_t staged = report.counter(Counter::kStagedCopies); staged != 0) {
    text += fmt::format("{}pipelined {} ({})", text.empty() ? "" : ", ",
                        counted(staged, "copy", "copies"),
                        bytes(report.counter(Counter::kStagedBytes)));
  }
  if (const std::uint64_t skipped = report.counter(Counter::kWaitsSkipped); skipped != 0) {
    text += fmt::format("{}skipped {}", text.empty() ? "" : ", ", counted(skipped, "wait"));
  }
  return text.empty() ? "changed no copy" : text;
}

}  // namespace gpuopt::report

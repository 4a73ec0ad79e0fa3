#include "launcher/watcher/job_log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>

#include <algorithm>

#include "analysis/timeline/file_io.hpp"
#include "launcher/watcher/console.hpp"

namespace gpuopt::watcher {
namespace {

using protocol::LogLevel;

constexpr std::size_t kMostFileBytes = std::size_t{16} << 20;
constexpr std::size_t kOlderFiles = 1;
constexpr std::size_t kMostWarningsShown = 20;

// By LogLevel.
constexpr spdlog::level::level_enum kSpdlogLevels[] = {spdlog::level::trace, spdlog::level::debug,
                                                       spdlog::level::info, spdlog::level::warn,
                                                       spdlog::level::err};

}  // namespace

// A folder that cannot be written is reported once, by the recorder, so the log fails in silence.
JobLog::JobLog(const std::string& folder, LogLevel level) : level_(level) {
  if (folder.empty() || level == LogLevel::kOff) return;
  timeline::open_to_append(folder + "/gpuopt.log");  // spdlog would go by the umask
  try {
    file_ = std::make_unique<spdlog::logger>(
        "gpuopt", std::make_shared<spdlog::sinks::rotating_file_sink_st>(
                      folder + "/gpuopt.log", kMostFileBytes, kOlderFiles));
  } catch (const spdlog::spdlog_ex&) {
    return;
  }
  file_->set_error_handler([](const std::string&) {});
  file_->set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
  file_->set_level(spdlog::level::trace);
  file_->flush_on(spdlog::level::warn);
}

JobLog::~JobLog() = default;

void JobLog::write(LogLevel level, pid_t pid, std::string text) {
  if (level < level_) return;
  std::ranges::replace_if(
      text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, '?');
  if (file_) {
    const std::string line = pid == 0 ? text : "[" + std::to_string(pid) + "] " + text;
    file_->log(kSpdlogLevels[static_cast<std::size_t>(level)], spdlog::string_view_t(line));
  }
  if (level >= LogLevel::kWarning) show_once(text);
}

void JobLog::flush() {
  if (file_) file_->flush();
}

void JobLog::show_once(const std::string& text) {
  if (shown_.size() > kMostWarningsShown || !shown_.insert(text).second) return;
  console::print(shown_.size() > kMostWarningsShown
                     ? "gpuopt: further warnings go only to gpuopt.log\n"
                     : "gpuopt: warning: " + text + "\n");
}

}  // namespace gpuopt::watcher

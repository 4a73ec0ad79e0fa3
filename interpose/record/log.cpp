#include "interpose/record/log.hpp"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "interpose/loader/settings.hpp"
#include "interpose/record/clock.hpp"
#include "interpose/record/thread.hpp"

namespace gpuopt::record {
namespace {

class Message {
 public:
  void append(std::initializer_list<std::string_view> parts) {
    for (const std::string_view part : parts) {
      length_ += part.copy(text_ + length_, sizeof text_ - 1 - length_);
    }
  }

  std::string_view ended_with(char last) {
    text_[length_] = last;
    return {text_, length_ + 1};
  }

 private:
  char text_[512];
  std::size_t length_ = 0;
};

// Writing to a pipe without a reader would raise SIGPIPE in the program.
bool stderr_takes_a_line() {
  pollfd state{.fd = STDERR_FILENO, .events = POLLOUT, .revents = 0};
  const timespec no_wait{};
  return syscall(SYS_ppoll, &state, 1, &no_wait, nullptr, 0) == 1 && state.revents == POLLOUT;
}

}  // namespace

void log(protocol::LogLevel level, std::initializer_list<std::string_view> parts) {
  if (level < loader::settings().log && level < protocol::LogLevel::kWarning) return;
  Thread* thread = Thread::current();
  if (thread == nullptr) return;
  Message message;
  message.append(parts);
  const protocol::LogRecord record{.header = {}, .level = level, .time_ns = system_ns()};
  thread->lane.append(protocol::RecordType::kLog, record, {message.ended_with('\0')});
}

void warn_directly(std::initializer_list<std::string_view> parts) {
  Message message;
  message.append({"gpuopt: "});
  message.append(parts);
  const std::string_view line = message.ended_with('\n');
  if (stderr_takes_a_line()) syscall(SYS_write, STDERR_FILENO, line.data(), line.size());
}

}  // namespace gpuopt::record

#pragma once

// Inside the user's process, libc's open and close may be hooked (by us, too) and are cancellation
// points. Raw system calls are neither.

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

// Older headers lack these. Their numbers are the same on every architecture.
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif

namespace gpuopt::protocol {

// Owns a descriptor. Any negative number means none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(long number) : number_(static_cast<int>(number)) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    const Descriptor previous(std::exchange(number_, other.release()));
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) syscall(SYS_close, number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_ = -1;
};

inline Descriptor open_for_reading(const char* path) {
  return Descriptor(syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

// Empty at the end of the file, and on an error.
inline std::string_view read_some(const Descriptor& file, std::span<char> buffer) {
  const long bytes = syscall(SYS_read, file.get(), buffer.data(), buffer.size());
  return {buffer.data(), bytes > 0 ? static_cast<std::size_t>(bytes) : 0};
}

// Builds NUL-terminated text in the caller's buffer, and cuts what does not fit.
class TextWriter {
 public:
  explicit TextWriter(std::span<char> buffer) : buffer_(buffer) { buffer_[0] = '\0'; }

  TextWriter& operator<<(std::string_view text) {
    const std::size_t fitting = std::min(text.size(), buffer_.size() - 1 - size_);
    std::copy_n(text.data(), fitting, buffer_.data() + size_);
    size_ += fitting;
    buffer_[size_] = '\0';
    cut_ = cut_ || fitting < text.size();
    return *this;
  }
  TextWriter& operator<<(std::uint64_t number) {
    char digits[20];
    return *this << std::string_view(digits, std::to_chars(digits, std::end(digits), number).ptr);
  }

  std::size_t size() const { return size_; }
  bool cut() const { return cut_; }

 private:
  std::span<char> buffer_;
  std::size_t size_ = 0;
  bool cut_ = false;
};

}  // namespace gpuopt::protocol

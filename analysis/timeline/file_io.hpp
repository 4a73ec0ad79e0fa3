#pragma once

// Files are made for their owner alone, and are never mapped or locked, so that any file system
// will do. A failure throws std::system_error, whose message names the path.

#include <unistd.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "interpose/protocol/options.hpp"

namespace gpuopt::timeline {

using protocol::Readers;

class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) ::close(fd_);
  }

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

// Invalid, with errno set, unless the path names a regular file that can be read.
Descriptor open_regular_file(const std::string& path);

// What a folder holds, in no order and up to a limit; nothing when it cannot be listed.
std::vector<std::string> names_in(const std::string& folder);

std::string read_file(const std::string& path);
// Makes it if need be. Not open, with errno set, on failure.
Descriptor open_to_append(const std::string& path);
void append_to_file(const std::string& path, std::string_view bytes);
// A reader sees the old contents or the new, even if this process is killed.
void replace_file(const std::string& path, std::string_view bytes);
// The same where others may be replacing it too, or must be able to read it.
void publish_file(const std::string& path, std::string_view bytes,
                  Readers readers = Readers::kOwner);

// Who may read all that this process makes from now on, whatever its umask. At first, its owner.
void set_readers(Readers readers);
// As mkdir, for those readers.
bool make_new_folder(const std::string& path);
// The folder may exist already.
void make_folder(const std::string& path);

}  // namespace gpuopt::timeline

#include "analysis/timeline/file_io.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

namespace gpuopt::timeline {
namespace {

std::atomic<Readers> usual_readers = Readers::kOwner;

// Reading and searching.
mode_t rights_of_others(Readers readers) {
  const Readers widest = std::max(readers, usual_readers.load());
  return widest == Readers::kEveryone ? 055 : widest == Readers::kGroup ? 050 : 0;
}

[[noreturn]] void fail(const char* action, const std::string& path) {
  const int error = errno;
  throw std::system_error(error, std::generic_category(), action + path);
}

Descriptor open_to_write(const std::string& path, int mode, Readers readers) {
  Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | mode, 0600));
  const mode_t shared = rights_of_others(readers) & 044;
  if (file && shared != 0 && ::fchmod(file.get(), 0600 | shared) != 0) return Descriptor();
  return file;
}

bool write_file(const std::string& path, int mode, std::string_view bytes,
                Readers readers = Readers::kOwner) {
  Descriptor file = open_to_write(path, mode, readers);
  if (!file) return false;
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return ::close(file.release()) == 0;  // NFS reports a full disk only here
}

void put_in_place(bool is_written, const std::string& draft, const std::string& path) {
  if (is_written && std::rename(draft.c_str(), path.c_str()) == 0) return;
  const int error = errno;
  ::unlink(draft.c_str());
  errno = error;
  fail("cannot write ", path);
}

}  // namespace

Descriptor open_regular_file(const std::string& path) {
  // Merely opening a device or a pipe can have effects.
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return Descriptor();
  if (!S_ISREG(status.st_mode)) {
    errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    return Descriptor();
  }
  return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

std::vector<std::string> names_in(const std::string& folder) {
  constexpr std::size_t kMaxNames = 100'000;
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(folder.c_str()), ::closedir);
  while (listing && names.size() < kMaxNames) {
    const dirent* entry = ::readdir(listing.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

std::string read_file(const std::string& path) {
  const Descriptor file = open_regular_file(path);
  if (!file) fail("cannot read ", path);
  std::string bytes;
  std::array<char, 16384> buffer;
  while (const ssize_t got = ::read(file.get(), buffer.data(), buffer.size())) {
    if (got < 0 && errno != EINTR) fail("cannot read ", path);
    if (got > 0) bytes.append(buffer.data(), static_cast<std::size_t>(got));
  }
  return bytes;
}

Descriptor open_to_append(const std::string& path) {
  return open_to_write(path, O_APPEND, Readers::kOwner);
}

void append_to_file(const std::string& path, std::string_view bytes) {
  if (!write_file(path, O_APPEND, bytes)) fail("cannot write ", path);
}

void replace_file(const std::string& path, std::string_view bytes) {
  const std::string draft = path + ".tmp";
  put_in_place(write_file(draft, O_TRUNC, bytes), draft, path);
}

void publish_file(const std::string& path, std::string_view bytes, Readers readers) {
  const std::string draft = path + '.' + std::to_string(std::random_device()()) + ".tmp";
  put_in_place(write_file(draft, O_EXCL, bytes, readers), draft, path);
}

void set_readers(Readers readers) {
  usual_readers.store(readers);
}

bool make_new_folder(const std::string& path) {
  if (::mkdir(path.c_str(), 0700) != 0) return false;
  // A set-group-ID bit that it has inherited must stay.
  const mode_t shared = rights_of_others(Readers::kOwner);
  if (struct stat status{}; shared != 0 && ::stat(path.c_str(), &status) == 0)
    ::chmod(path.c_str(), status.st_mode | shared);
  return true;
}

void make_folder(const std::string& path) {
  if (!make_new_folder(path) && errno != EEXIST) fail("cannot create ", path);
}

}  // namespace gpuopt::timeline

#include "interpose/api/files/file_events.hpp"

#include <sys/stat.h>

#include <charconv>

#include "interpose/loader/errno_guard.hpp"
#include "interpose/loader/lineage.hpp"
#include "interpose/loader/settings.hpp"
#include "interpose/record/clock.hpp"
#include "interpose/record/thread.hpp"

namespace gpuopt::api::files {
namespace {

using protocol::FileAction;
using protocol::FileRecord;

// Under a bare preload, only a GPU call makes a process part of a job.
bool is_recording() {
  const bool in_job =
      record::Session::existing() != nullptr ||
      (loader::job_root_pid() != 0 && loader::settings().mode != protocol::Mode::kOff);
  return in_job && !loader::borrows_memory();
}

std::uint64_t launches_so_far() {
  const record::Session* session = record::Session::existing();
  return session != nullptr ? session->total(protocol::Counter::kLaunches) : 0;
}

FileRecord happening_now(FileAction action) {
  FileRecord record{};
  record.action = action;
  record.time_ns = record::system_ns();
  record.launches = launches_so_far();
  return record;
}

void send(const FileRecord& record, std::initializer_list<std::string_view> paths) {
  if (record::Thread* thread = record::Thread::current()) {
    thread->lane.append(protocol::RecordType::kFile, record, paths);
    thread->session.segment().file_records.fetch_add(1, std::memory_order_release);
  }
}

void send_opening(const WrittenFile& file, const FilePath& path) {
  FileRecord record{};
  record.action = FileAction::kOpened;
  record.time_ns = record.opened_ns = file.opened_ns;
  record.launches = file.launches;
  record.open_flags = file.flags;
  send(record, {path.with_nul()});
}

void send_closing(const WrittenFile& file, const FilePath& path, bool is_unchanged) {
  FileRecord record = happening_now(FileAction::kClosed);
  record.opened_ns = file.opened_ns;
  record.open_flags = file.flags;
  // Only now has stdio written its last bytes.
  if (struct stat status{}; stat(path.with_nul().data(), &status) == 0)
    record.bytes = status.st_size;
  if (is_unchanged) record.flags = protocol::file_flags::kUnchanged;
  if (!file.opening_was_sent) send_opening(file, path);
  send(record, {path.with_nul()});
}

bool track(int descriptor, const WrittenFile& file) {
  WrittenFiles* files = WrittenFiles::get();
  if (files != nullptr && files->add(descriptor, file)) return true;
  if (record::Thread* thread = record::Thread::current()) {
    thread->lane.count(protocol::Counter::kLostRecords);
  }
  return false;
}

std::optional<WrittenFile> tracked(int descriptor) {
  if (!WrittenFiles::may_hold(descriptor)) return std::nullopt;
  return WrittenFiles::get()->find(descriptor);
}

bool is_nameless(int flags) {
  return (flags & O_TMPFILE) == O_TMPFILE;
}

// A shell opens a redirection between fork and exec. That is not worth a session, and its end would
// never be seen.
bool may_be_redirection(int flags, Opener opener) {
  return opener == Opener::kDescriptor && (flags & (O_ACCMODE | O_CLOEXEC)) == O_WRONLY &&
         record::Session::existing() == nullptr && loader::is_forked_copy();
}

// The two ways in which linkat names an open file.
int descriptor_named_by(Name name) {
  constexpr std::string_view kLinks = "/proc/self/fd/";
  const std::string_view text = name.text;
  int descriptor = text.empty() ? name.folder : -1;
  if (text.starts_with(kLinks)) {
    std::from_chars(text.data() + kLinks.size(), text.data() + text.size(), descriptor);
  }
  return descriptor;
}

}  // namespace

void note_opened(int descriptor, int flags, Opener opener) {
  const loader::ErrnoGuard errno_guard;
  if (!is_recording()) return;
  const std::optional<FileState> state = state_of(descriptor);
  if (!state) return;
  FilePath path;
  if (!is_nameless(flags) && (!path.resolve(descriptor) || path.is_volatile())) return;
  const bool send_now = !is_nameless(flags) && !may_be_redirection(flags, opener);
  const WrittenFile file{*state, record::system_ns(), launches_so_far(), flags, send_now};
  if (track(descriptor, file) && send_now) send_opening(file, path);
}

void note_duplicated(int original, int copy) {
  const loader::ErrnoGuard errno_guard;
  if (loader::borrows_memory()) return;
  if (const std::optional<WrittenFile> file = tracked(original)) track(copy, *file);
}

void note_renamed(Name from, Name to, bool old_name_stays) {
  const loader::ErrnoGuard errno_guard;
  if (!is_recording()) return;
  FilePath old_path;
  FilePath new_path;
  if (!old_path.resolve(from.folder, from.text) || !new_path.resolve(to.folder, to.text) ||
      (old_path.is_volatile() && new_path.is_volatile())) {
    return;
  }
  FileRecord record = happening_now(FileAction::kRenamed);
  if (old_name_stays) record.flags = protocol::file_flags::kOldNameStays;
  send(record, {old_path.with_nul(), new_path.with_nul()});
}

// A file made with O_TMPFILE is complete when it gets a name; its descriptor never learns that
// name.
void note_linked(Name from, Name to) {
  const loader::ErrnoGuard errno_guard;
  if (!is_recording()) return;
  const int descriptor = descriptor_named_by(from);
  if (descriptor < 0) return note_renamed(from, to, true);
  const std::optional<WrittenFile> file = tracked(descriptor);
  FilePath path;
  if (file && is_nameless(file->flags) && path.resolve(to.folder, to.text) && !path.is_volatile()) {
    send_closing(*file, path, false);
  }
}

void note_removed(Name name) {
  const loader::ErrnoGuard errno_guard;
  FilePath path;
  if (is_recording() && path.resolve(name.folder, name.text) && !path.is_volatile()) {
    send(happening_now(FileAction::kRemoved), {path.with_nul()});
  }
}

Closing::Closing(int descriptor) : descriptor_(descriptor) {
  const loader::ErrnoGuard errno_guard;
  if (!WrittenFiles::may_hold(descriptor) || loader::borrows_memory()) return;
  file_ = tracked(descriptor);
  WrittenFiles::get()->forget(descriptor);
  if (!file_) return;
  // The writer may have renamed it by a raw system call.
  has_path_ = path_.resolve(descriptor);
  is_unchanged_ =
      (file_->flags & (O_TRUNC | O_EXCL)) == 0 && state_of(descriptor) == file_->when_opened;
}

void Closing::succeeded() {
  const loader::ErrnoGuard errno_guard;
  if (file_ && has_path_ && !WrittenFiles::get()->is_still_open(*file_)) {
    send_closing(*file_, path_, is_unchanged_);
  }
}

void Closing::did_not_happen() {
  const loader::ErrnoGuard errno_guard;
  if (file_) track(descriptor_, *file_);
}

}  // namespace gpuopt::api::files

#include "launcher/watcher/watcher.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <csignal>
#include <optional>

#include "analysis/timeline/file_io.hpp"
#include "analysis/timeline/state_codec.hpp"
#include "launcher/processes/census.hpp"
#include "launcher/watcher/job.hpp"

namespace gpuopt::watcher {
namespace {

using protocol::Descriptor;
using protocol::MessageKind;

constexpr int kRecordingPauseMs = 25;
constexpr int kQuietPauseMs = 250;
constexpr int kMostPasses = 4;
// The process that starts a watcher calls at once, unless it has been killed.
constexpr std::uint64_t kFirstCallPatienceNs = 5'000'000'000;

// Schedulers signal every process of a job, and the report must outlive the job. Gives a descriptor
// that SIGTERM makes readable.
Descriptor shield_from_signals() {
  for (const int ignored : {SIGPIPE, SIGINT, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2, SIGXFSZ}) {
    std::signal(ignored, SIG_IGN);
  }
  sigset_t term;
  sigemptyset(&term);
  sigaddset(&term, SIGTERM);
  sigprocmask(SIG_BLOCK, &term, nullptr);
  return Descriptor(signalfd(-1, &term, SFD_NONBLOCK | SFD_CLOEXEC));
}

void raise_descriptor_limit() {
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

class Watcher {
 public:
  Watcher(std::string out, std::string key, std::string start_folder)
      : out_(std::move(out)),
        key_(std::move(key)),
        start_folder_(std::move(start_folder)),
        inbox_(Descriptor(protocol::kListenerDescriptor)),
        term_signal_(shield_from_signals()) {}

  void run() {
    const std::uint64_t give_up_ns = protocol::monotonic_ns() + kFirstCallPatienceNs;
    while (true) {
      wait_for_news();
      // A further pass finds the processes that had ended before a message was sent.
      for (int pass = 0; pass < kMostPasses && catch_up(); ++pass) {
      }
      const bool over = job_ ? job_->is_empty() : protocol::monotonic_ns() >= give_up_ns;
      if (over && inbox_.close_if_empty()) break;
      if (job_) {
        if (was_told_to_terminate()) job_->request_report();
        job_->advance();
        for (const Announcement& question : questions_) answer(question);
      }
      questions_.clear();
      leaving_.clear();
    }
    if (job_) job_->finish();
    leaving_.clear();
  }

 private:
  void wait_for_news() const {
    std::vector<pollfd> watched;
    const auto add = [&watched](const std::vector<int>& numbers) {
      for (const int number : numbers) watched.push_back({number, POLLIN, 0});
    };
    add(inbox_.descriptors());
    if (job_) {
      add(job_->descriptors());
      add({term_signal_.get()});
    }
    poll(watched.data(), watched.size(),
         job_ && job_->is_recording() ? kRecordingPauseMs : kQuietPauseMs);
  }

  // True when a message came.
  bool catch_up() {
    const auto ended = job_ ? job_->find_ended() : std::vector<protocol::ProcessIdentity>{};
    std::vector<Announcement> arrived = inbox_.collect();
    for (Announcement& announcement : arrived) {
      const MessageKind kind = announcement.message.kind;
      if (kind == MessageKind::kQuestion || kind == MessageKind::kBriefQuestion) {
        questions_.push_back(std::move(announcement));
        continue;
      }
      const bool joining = kind == MessageKind::kRoot || kind == MessageKind::kSegment;
      if (joining && !job_) {
        // The library has already warned about any bad value.
        const protocol::Options options = protocol::options_from_environment(nullptr);
        timeline::set_readers(options.readers);
        job_.emplace(JobPlace{out_, key_, start_folder_, processes::text_of(inbox_.name())},
                     options, announcement.sender.pid);
      }
      if (job_) job_->handle(announcement);
      if (!joining) leaving_.push_back(std::move(announcement.connection));
    }
    // An ended process's last message may still be queued behind those that were collected.
    if (job_ && arrived.empty()) job_->bury(ended);
    return !arrived.empty();
  }

  // In a file, so that an asker who never reads cannot hold the watcher up.
  void answer(const Announcement& question) {
    if (!job_) return;
    const std::string state =
        timeline::encode_state(job_->outline(question.message.kind == MessageKind::kQuestion));
    const Descriptor file(memfd_create("gpuopt-status", MFD_CLOEXEC));
    if (write(file.get(), state.data(), state.size()) == static_cast<ssize_t>(state.size())) {
      protocol::send_message(question.connection, question.message, nullptr, file.get());
    }
  }

  bool was_told_to_terminate() const {
    signalfd_siginfo signal{};
    return read(term_signal_.get(), &signal, sizeof signal) > 0;
  }

  std::string out_;
  std::string key_;
  std::string start_folder_;
  Inbox inbox_;
  Descriptor term_signal_;
  std::optional<Job> job_;
  std::vector<Announcement> questions_;
  std::vector<Descriptor> leaving_;  // processes that wait, on their way out, until these close
};

}  // namespace

void watch(const std::string& out, const std::string& key, const std::string& start_folder) {
  raise_descriptor_limit();
  Watcher(out, key, start_folder).run();
}

}  // namespace gpuopt::watcher

#include "interpose/loader/settings.hpp"

#include <pthread.h>

#include <charconv>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "interpose/protocol/watcher_link.hpp"

namespace gpuopt::loader {
namespace {

struct BadSetting {
  const protocol::OptionSpec* option;
  char text[64];
};

constinit protocol::Options options;
BadSetting bad_settings[16];
std::size_t bad_setting_count = 0;
int root_pid = 0;
bool injected = false;
pthread_once_t once = PTHREAD_ONCE_INIT;

// Programs overwrite their environment to set a process title.
std::string_view keep(std::string_view text, std::span<char> storage) {
  if (text.size() > storage.size()) return text;
  return {storage.data(), text.copy(storage.data(), text.size())};
}

void note_bad_setting(const protocol::OptionSpec& option, const char* text) {
  if (bad_setting_count == std::size(bad_settings)) return;
  BadSetting& bad = bad_settings[bad_setting_count++];
  bad.option = &option;
  std::string_view(text).copy(bad.text, sizeof bad.text - 1);
}

void read_environment() {
  static char out[PATH_MAX];
  static char job[256];
  options = protocol::options_from_environment(note_bad_setting);
  options.out = keep(options.out, out);
  options.job = keep(options.job, job);
  if (const char* text = std::getenv(protocol::kRootPidVariable)) {
    std::from_chars(text, text + std::strlen(text), root_pid);
  }
}

__attribute__((constructor)) void read_environment_once() {
  pthread_once(&once, read_environment);
}

}  // namespace

const protocol::Options& read_settings() {
  read_environment_once();
  settings_once_read.store(&options, std::memory_order_release);
  return options;
}

void restrict_to_observing() {
  read_environment_once();
  options.mode = protocol::Mode::kObserve;
  injected = true;
}

bool is_injected() {
  return injected;
}

void for_each_bad_setting(void (*report)(const protocol::OptionSpec&, const char*)) {
  read_environment_once();
  for (const BadSetting& bad : std::span(bad_settings, bad_setting_count)) {
    report(*bad.option, bad.text);
  }
}

int job_root_pid() {
  read_environment_once();
  return root_pid;
}

}  // namespace gpuopt::loader

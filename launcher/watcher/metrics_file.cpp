#include "launcher/watcher/metrics_file.hpp"

#include <fmt/format.h>
#include <pwd.h>
#include <xxhash.h>

#include <cstdio>

#include "analysis/timeline/clock.hpp"
#include "analysis/timeline/file_io.hpp"
#include "analysis/timeline/proc_files.hpp"
#include "interpose/protocol/process_identity.hpp"
#include "launcher/processes/census.hpp"

namespace gpuopt::watcher {
namespace {

constexpr std::uint64_t kPeriodNs = 2'000'000'000;

std::string own_user() {
  passwd entry{};
  passwd* found = nullptr;
  char texts[4096];
  getpwuid_r(geteuid(), &entry, texts, sizeof texts, &found);
  return found != nullptr ? entry.pw_name : std::to_string(geteuid());
}

// What is followed by a pid and a start time that mean the same to this process. It outlasts a
// reboot, as the folder may.
std::string own_prefix() {
  const std::string place = timeline::own_host() + std::to_string(protocol::own_pid_namespace());
  return fmt::format("gpuopt-{}-{:08x}-", geteuid(), XXH32(place.data(), place.size(), 0));
}

}  // namespace

MetricsFile::MetricsFile(const std::string& folder, std::string job, std::string node)
    : source_{std::move(job), own_user(), std::move(node)} {
  const std::string prefix = own_prefix();
  const protocol::ProcessIdentity own = protocol::own_identity();
  path_ = fmt::format("{}/{}{}-{}.prom", folder, prefix, own.pid, own.start_ticks);
  for (const std::string& name : timeline::names_in(folder)) {
    int pid = 0;
    unsigned long long ticks = 0;
    if (name.starts_with(prefix) &&
        std::sscanf(&name[prefix.size()], "%d-%llu", &pid, &ticks) == 2 &&
        !processes::is_alive({pid, ticks})) {
      unlink(fmt::format("{}/{}", folder, name).c_str());
    }
  }
}

bool MetricsFile::is_due() const {
  return timeline::now_ns() >= next_ns_;
}

void MetricsFile::write(const report::Report& node, const report::Report* whole_job) {
  next_ns_ = timeline::now_ns() + kPeriodNs;
  source_.unix_ns = timeline::now_ns(CLOCK_REALTIME);
  timeline::publish_file(path_, report::render_metrics(source_, node, whole_job),
                         timeline::Readers::kEveryone);
}

MetricsFile::~MetricsFile() {
  unlink(path_.c_str());
}

}  // namespace gpuopt::watcher

#include "launcher/compare/runner.hpp"

#include <fcntl.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "analysis/report/report_model.hpp"
#include "analysis/timeline/recording.hpp"

namespace gpuopt::compare {
namespace {

namespace fs = std::filesystem;

std::string find_launcher() {
  std::string path = fs::read_symlink("/proc/self/exe").replace_filename("gpuopt-run");
  if (access(path.c_str(), X_OK) != 0)
    throw std::system_error(errno, std::generic_category(), path);
  return path;
}

Output read_output(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string buffer(std::size_t{1} << 16, '\0');
  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  XXH3_64bits_reset(&state);
  Output output;
  while (file) {
    file.read(buffer.data(), static_cast<std::streamsize>(buffer.size()));
    XXH3_64bits_update(&state, buffer.data(), file.gcount());
    output.bytes += file.gcount();
  }
  if (!file.eof()) throw std::runtime_error("cannot read the program's output from " + path);
  output.hash = XXH3_64bits_digest(&state);
  return output;
}

std::optional<Recorded> read_recorded(const std::string& folder) {
  using enum protocol::Counter;
  if (!fs::exists(folder + "/report.json")) return std::nullopt;
  const timeline::LoadedJob job = timeline::Recording(folder).load();
  if (!job.damage.empty()) throw std::runtime_error(job.damage.front());
  const report::Report report = report::build_report(job.view());
  if (!report.final) return std::nullopt;
  Recorded recorded{.calls = report.all_calls.count,
                    .program_peak_bytes = report.peak.bytes,
                    .program_peak_is_bound = report.peak.upper_bound,
                    .downloads = {report.counter(kDownloads), report.counter(kDownloadBytes),
                                  report.counter(kHashedDownloads), report.counter(kHashedBytes),
                                  report.counter(kDownloadDigest)},
                    .managed_bytes = report.counter(kManagedBytes),
                    .mapped_blocks = report.counter(kMappedBlocks),
                    .graph_launches = report.counter(kGraphLaunches)};
  for (const report::Device& device : report.devices) {
    recorded.gpuopt_peak_bytes += device.gpuopt_peak.bytes;
    recorded.device_uuids.push_back(device.uuid.value_or(""));
  }
  return recorded;
}

}  // namespace

Scratch::Scratch() {
  const char* given = std::getenv("TMPDIR");
  const std::string parent = given != nullptr && *given != '\0' ? given : "/tmp";
  path_ = parent + "/gpuopt-compare-XXXXXX";
  if (mkdtemp(path_.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot make a folder in " + parent);
  }
  path_ = fs::canonical(path_);  // gpuopt-run then leaves the spelling alone
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Runner::Runner(std::vector<std::string> command, std::function<void(const char*)> on_waiting)
    : command_(std::move(command)),
      on_waiting_(std::move(on_waiting)),
      launcher_(find_launcher()),
      input_(scratch_ / "stdin", signals_,
             [this] {
               on_waiting_(
                   "reading stdin to its end, to give it to every run; < /dev/null gives none");
             }),
      cards_(hardware::all_cards()) {}

Run Runner::run(Mode mode, bool is_checking) {
  const std::string out = scratch_ / "out";
  fs::remove_all(out);
  std::vector<std::string> words{launcher_, std::string("--mode=") + name_of(mode),
                                 is_checking ? "--hash-downloads=on" : "--hash-downloads=off",
                                 "--summary=off", "--"};
  words.insert(words.end(), command_.begin(), command_.end());
  const auto prepare = [&] {
    constexpr int kAfresh = O_WRONLY | O_CREAT | O_TRUNC | O_APPEND;
    return setenv("GPUOPT_OUT", out.c_str(), 1) == 0 && input_.become_stdin() &&
           open_as(STDOUT_FILENO, scratch_ / "stdout", kAfresh) &&
           open_as(STDERR_FILENO, scratch_ / "stderr", kAfresh);
  };
  hardware::Meter meter(cards_);
  const Supervisor::Exit exit = supervisor_.run(std::move(words), prepare, meter);
  for (int tries = 0; supervisor_.has_watcher(); ++tries) {
    if (tries > 100) on_waiting_("waiting for the GPU processes that the program left running");
    signals_.sleep(20);
  }
  leftovers_ += supervisor_.end_leftovers();
  Run run{mode,
          is_checking,
          exit.ending,
          read_output(scratch_ / "stdout"),
          exit.wall_s,
          exit.host_peak_bytes,
          read_recorded(out + "/latest")};
  if (run.recorded) run.consumption = meter.of(run.recorded->device_uuids);
  return run;
}

std::vector<std::string> Runner::last_error_lines() const {
  constexpr std::streamoff kMostBytes = 4096;
  constexpr std::size_t kMostLines = 10;
  std::ifstream file(scratch_ / "stderr", std::ios::binary | std::ios::ate);
  file.seekg(std::max<std::streamoff>(file.tellg() - kMostBytes, 0));
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) {
    if (lines.size() == kMostLines) lines.erase(lines.begin());
    lines.push_back(line);
  }
  return lines;
}

}  // namespace gpuopt::compare

#include "interpose/protocol/options.hpp"

#include <sys/auxv.h>

#include <cstdlib>

#include "interpose/protocol/values.hpp"

namespace gpuopt::protocol {
namespace {

std::optional<std::string_view> parse_name(std::string_view text) {
  text = unwrap(text);
  return text.empty() ? std::nullopt : std::optional(text);
}

bool is_off(std::string_view text) {
  return parse_switch(text) == false;
}

std::optional<Mode> parse_mode(std::string_view text) {
  if (is_off(text)) return Mode::kOff;
  if (is_one_of(text, {"observe"})) return Mode::kObserve;
  if (is_one_of(text, {"safe"})) return Mode::kSafe;
  if (is_one_of(text, {"fast"})) return Mode::kFast;
  return std::nullopt;
}

std::optional<LogLevel> parse_log_level(std::string_view text) {
  if (is_one_of(text, {"trace"})) return LogLevel::kTrace;
  if (is_one_of(text, {"debug"})) return LogLevel::kDebug;
  if (is_one_of(text, {"info"})) return LogLevel::kInfo;
  if (is_one_of(text, {"warning", "warn"})) return LogLevel::kWarning;
  if (is_one_of(text, {"error", "err"})) return LogLevel::kError;
  if (is_off(text) || is_one_of(text, {"none"})) return LogLevel::kOff;
  return std::nullopt;
}

std::optional<MemoryLimit> parse_memory_limit(std::string_view text) {
  if (const auto share = parse_share(text)) return MemoryLimit{.share = *share};
  if (const auto bytes = parse_bytes(text)) return MemoryLimit{.bytes = *bytes};
  return std::nullopt;
}

std::optional<ReuseFill> parse_fill(std::string_view text) {
  if (is_one_of(text, {"zero", "zeros", "zeroes"})) return ReuseFill::kZero;
  if (is_one_of(text, {"none", "off"})) return ReuseFill::kNone;
  if (is_one_of(text, {"poison"})) return ReuseFill::kPoison;
  return std::nullopt;
}

std::optional<OverlapMode> parse_overlap(std::string_view text) {
  if (const auto on = parse_switch(text)) return *on ? OverlapMode::kOn : OverlapMode::kOff;
  if (is_one_of(text, {"verify"})) return OverlapMode::kVerify;
  return std::nullopt;
}

std::optional<Timing> parse_timing(std::string_view text) {
  if (const auto on = parse_switch(text)) return *on ? Timing::kEvents : Timing::kOff;
  if (is_one_of(text, {"events", "event"})) return Timing::kEvents;
  if (is_one_of(text, {"cupti"})) return Timing::kCupti;
  if (is_one_of(text, {"none"})) return Timing::kOff;
  return std::nullopt;
}

std::optional<Readers> parse_readers(std::string_view text) {
  if (is_one_of(text, {"owner"})) return Readers::kOwner;
  if (is_one_of(text, {"group"})) return Readers::kGroup;
  if (is_one_of(text, {"everyone", "all"})) return Readers::kEveryone;
  return std::nullopt;
}

template <auto kParse, std::uint64_t kLeast, std::uint64_t kMost>
std::optional<std::uint64_t> off_or_within(std::string_view text) {
  if (is_off(text) || is_one_of(text, {"never", "none"})) return 0;
  const std::optional<std::uint64_t> value = kParse(text);
  return value && (*value == 0 || (*value >= kLeast && *value <= kMost)) ? value : std::nullopt;
}

constexpr auto parse_period = off_or_within<parse_nanoseconds, 10'000'000, 3'600'000'000'000>;
constexpr auto parse_part = off_or_within<parse_thousandths, 1, 1000>;
constexpr auto parse_ratio = off_or_within<parse_thousandths, 1, 1'000'000>;
constexpr auto parse_temperature = off_or_within<parse_millicelsius, 1, 150'000>;

template <auto kField, auto kParse>
bool set_alert(std::string_view text, Options& options) {
  const auto value = kParse(text);
  if (value) options.alerts.*kField = *value;
  return value.has_value();
}

template <auto kField, auto kParse>
bool set(std::string_view text, Options& options) {
  const auto value = kParse(text);
  if (value) options.*kField = *value;
  return value.has_value();
}

constexpr OptionSpec kOptions[] = {
    {"mode", "GPUOPT_MODE", "MODE", "off, observe, safe or fast", "safe",
     "off forwards every call and writes nothing. observe records, and adds only the events of "
     "--timing. safe also "
     "pools memory and overlaps copies; the host waits wherever it did before. fast also skips "
     "waits that the program cannot observe.",
     set<&Options::mode, parse_mode>},
    {"out", "GPUOPT_OUT", "FOLDER", "a folder's path", "gpuopt-out",
     "Where job folders go. Each job gets a new one, and latest links to the newest.",
     set<&Options::out, parse_name>},
    {"readers", "GPUOPT_READERS", "READERS", "owner, group or everyone", "owner",
     "Who may read the job's folder. Only its owner can write there, or end the job.",
     set<&Options::readers, parse_readers>},
    {"job", "GPUOPT_JOB", "NAME", "a name", "",
     "Processes that run at the same time with the same name share a job folder. Without it, the "
     "name comes from PMIx, the Slurm step or torchrun, or else from the process tree.",
     set<&Options::job, parse_name>},
    {"checkpoint", "GPUOPT_CHECKPOINT", "GLOB", "patterns such as ckpt/*.pt, with commas between",
     "",
     "The files or folders that are the job's checkpoints. With it, no others count. A relative "
     "pattern matches the end of a path.",
     set<&Options::checkpoint, parse_name>},
    {"log", "GPUOPT_LOG", "LEVEL", "trace, debug, info, warning, error or off", "warning",
     "How much goes to gpuopt.log in the job's folder. Warnings and errors also go to stderr, each "
     "once, unless the level leaves them out.",
     set<&Options::log, parse_log_level>},
    {"summary", "GPUOPT_SUMMARY", "SWITCH", "on or off", "on",
     "Print a line on stderr at the first checkpoint, and a summary when the job ends.",
     set<&Options::summary, parse_switch>},
    {"pool", "GPUOPT_POOL", "SWITCH", "on or off", "on",
     "Keep freed blocks, and serve later allocations from them.",
     set<&Options::pool, parse_switch>},
    {"pool-limit", "GPUOPT_POOL_LIMIT", "SIZE",
     "a size such as 512M or 1.5 GiB, or a share of the device's memory such as 25%", "10%",
     "The most memory that the pool keeps cached.", set<&Options::pool_limit, parse_memory_limit>},
    {"pool-decay", "GPUOPT_POOL_DECAY", "DURATION", "a duration such as 10s or 500 ms", "10s",
     "A cached block that stays unused for this long is given back.",
     set<&Options::pool_decay_ns, parse_nanoseconds>},
    {"pool-fill", "GPUOPT_POOL_FILL", "FILL", "zero, none or poison", "zero",
     "What a reused block holds. zero clears it. none leaves the old bytes, which is quicker. "
     "poison fills it with a pattern, to expose reads of memory that was never written.",
     set<&Options::pool_fill, parse_fill>},
    {"overlap", "GPUOPT_OVERLAP", "OVERLAP", "on, off or verify", "on",
     "Overlap copies with the device's earlier work. verify also compares the source of each "
     "upload that was sent ahead, after the wait.",
     set<&Options::overlap, parse_overlap>},
    {"timing", "GPUOPT_TIMING", "SOURCE", "events, cupti or off", "events",
     "Where time on the device comes from. events times a sample of the launches and copies. cupti "
     "takes the time of each from NVIDIA's CUPTI, which slows the program. off samples neither "
     "times nor contents.",
     set<&Options::timing, parse_timing>},
    {"nvtx", "GPUOPT_NVTX", "SWITCH", "on or off", "off",
     "Record NVTX ranges as regions. A program that reads NVTX_INJECTION64_PATH then finds it set. "
     "--timing cupti turns this on too.",
     set<&Options::nvtx, parse_switch>},
    {"record-limit", "GPUOPT_RECORD_LIMIT", "SIZE", "a size such as 512M or 1.5 GiB", "256 MiB",
     "The most disk space for one process's recorded calls. Totals stay exact beyond it.",
     set<&Options::record_limit, parse_bytes>},
    {"hash-downloads", "GPUOPT_HASH_DOWNLOADS", "SWITCH", "on or off", "off",
     "Hash what the program copies from the device, into the report's downloads.* counters. It "
     "costs time and memory; gpuopt compare turns it on for its checking runs.",
     set<&Options::hash_downloads, parse_switch>},
    {"sensor-period", "GPUOPT_SENSOR_PERIOD", "DURATION", "a duration from 10 ms to 1 h, or off",
     "1s", "How often the watcher reads the sensors of the job's devices.",
     set<&Options::sensor_period_ns, parse_period>},
    {"alert-utilization", "GPUOPT_ALERT_UTILIZATION", "SHARE", "a share such as 70%, or off", "70%",
     "low-utilization is raised when a device's mean utilisation is under this.",
     set_alert<&AlertLimits::utilisation, parse_part>},
    {"alert-utilization-for", "GPUOPT_ALERT_UTILIZATION_FOR", "DURATION", "a duration such as 5m",
     "5m", "The time over which that mean is taken.",
     set_alert<&AlertLimits::utilisation_for_ns, parse_nanoseconds>},
    {"alert-memory", "GPUOPT_ALERT_MEMORY", "SHARE", "a share such as 95%, or off", "95%",
     "memory-pressure is raised when more than this of a device's memory is in use.",
     set_alert<&AlertLimits::memory, parse_part>},
    {"alert-temperature", "GPUOPT_ALERT_TEMPERATURE", "CELSIUS",
     "degrees Celsius up to 150, such as 85C, or off", "85C",
     "thermal is raised above this temperature, and when a device slows itself down to cool.",
     set_alert<&AlertLimits::millicelsius, parse_temperature>},
    {"alert-power", "GPUOPT_ALERT_POWER", "SHARE", "a share such as 120%, or off", "120%",
     "power is raised when the devices draw more than this of the baseline's power, and the job "
     "is no faster.",
     set_alert<&AlertLimits::power, parse_ratio>},
    {"alert-communication", "GPUOPT_ALERT_COMMUNICATION", "SHARE", "a share such as 20%, or off",
     "20%",
     "communication-bound is raised when communication that no kernel hides takes more than this "
     "of the compute time.",
     set_alert<&AlertLimits::communication, parse_ratio>},
    {"alert-straggler", "GPUOPT_ALERT_STRAGGLER", "SHARE", "a share such as 20%, or off", "20%",
     "straggler is raised when a rank takes this much longer than the others.",
     set_alert<&AlertLimits::straggler, parse_ratio>},
    {"baseline", "GPUOPT_BASELINE", "FOLDER", "a job's folder", "",
     "An earlier run of the same job, which the report and the power alert compare this one with.",
     set<&Options::baseline, parse_name>},
    {"metrics-dir", "GPUOPT_METRICS_DIR", "FOLDER", "a folder's path", "",
     "Where node_exporter collects textfiles. The job keeps one there on each node while it runs.",
     set<&Options::metrics_dir, parse_name>},
    {"profiles", "GPUOPT_PROFILES", "FOLDER", "a folder's path", "",
     "Where gpuopt calibrate keeps its profiles. Without it, gpuopt/profiles in XDG_DATA_HOME or "
     "in ~/.local/share.",
     set<&Options::profiles, parse_name>},
};

}  // namespace

std::span<const OptionSpec> option_table() {
  return kOptions;
}

Options options_from_environment(void (*on_bad_value)(const OptionSpec& option, const char* text)) {
  if (getauxval(AT_SECURE) != 0) return {.mode = Mode::kOff};
  Options options;
  for (const OptionSpec& option : kOptions) {
    const char* text = std::getenv(option.variable);
    if (text == nullptr || unwrap(text).empty()) continue;
    if (!option.parse(text, options) && on_bad_value != nullptr) on_bad_value(option, text);
  }
  return options;
}

}  // namespace gpuopt::protocol

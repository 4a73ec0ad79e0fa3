#include "analysis/findings/analyser.hpp"

#include "analysis/findings/rules.hpp"
#include "analysis/replay/communication.hpp"

namespace gpuopt::findings {
namespace {

using protocol::RecordType;
using replay::Kind;
using replay::Op;
using replay::Outlook;

constexpr std::size_t kWindowOps = 8192;
constexpr std::uint64_t kLongestWaitNs = 5'000'000'000;
// After the first windows, a rule's fault is still counted in each, but priced in one of so many.
constexpr std::uint64_t kWindowsAllPriced = 32;
constexpr std::uint64_t kPricedOneIn = 8;

bool is_timed(const replay::Window& window) {
  std::size_t launches = 0;
  std::size_t untimed = 0;
  for (const Op& op : window.work) {
    if (op.kind != Kind::kLaunch) continue;
    ++launches;
    if (!op.is_timed) ++untimed;
  }
  return untimed <= launches / 5;
}

}  // namespace

Analyser::Analyser(timeline::ProcessModel& process)
    : process_(process),
      intake_(process, window_, arrivals_),
      accounts_(process.time),
      charts_(process.time) {
  // Room that is never used costs no memory, and growing would touch twice as much.
  window_.ops.reserve(kWindowOps);
  window_.marks.reserve(kWindowOps);
}

void Analyser::add_call(const protocol::CallRecord& call, const timeline::CallNumbers& numbers,
                        std::uint32_t thread) {
  intake_.add_call(call, numbers, thread);
  if (window_.size() >= kWindowOps) analyse(false, false);
}

bool Analyser::add_record(RecordType type, timeline::Bytes record, std::uint32_t thread,
                          const timeline::Aggregator& names) {
  if (type == RecordType::kAddresses) return intake_.add_addresses(record, thread);
  if (type == RecordType::kContent) return intake_.add_content(record, thread);
  if (type == RecordType::kHookTime) return hook_time_.add(record);
  if (type == RecordType::kMark) {
    if (window_.size() >= kWindowOps) analyse(false, false);
    return intake_.add_mark(record, thread);
  }
  using protocol::Effect;
  protocol::DeviceTimeRecord sample;
  if (!timeline::take(record, sample) || sample.effect < Effect::kCopy ||
      sample.effect > Effect::kLaunch || sample.direction > protocol::Direction::kHostToHost ||
      sample.source > protocol::TimeSource::kCupti) {
    return false;
  }
  const std::uint32_t kernel = names.find_kernel(sample.kernel);
  durations_.add(sample, kernel);
  accounts_.add(sample, kernel);
  return true;
}

bool Analyser::catch_up() {
  const std::uint64_t now = timeline::now_ns();
  if (window_.size() == 0 || waiting_since_ns_ == 0) waiting_since_ns_ = now;
  const bool has_waited = now - waiting_since_ns_ >= kLongestWaitNs;
  if (has_waited) analyse(window_.size() < kWindowOps / 64, false);
  const bool seeks_step = windows_ != 0 && windows_ >= 2 * windows_at_last_search_;
  if (seeks_step) find_step();
  return has_waited || seeks_step;
}

void Analyser::finish() {
  analyse(true, true);
  find_step();
}

void Analyser::find_step() {
  windows_at_last_search_ = windows_;
  if (const std::optional<timeline::Step> step = steps_.find()) process_.time.step = step;
}

void Analyser::describe_devices() {
  const std::vector<timeline::DeviceState>& states = process_.totals.devices;
  for (std::size_t i = 0; i < std::min(states.size(), window_.devices.size()); ++i) {
    window_.devices[i].shares_host_memory = states[i].shares_host_memory;
    window_.devices[i].is_discrete = !states[i].shares_host_memory;
  }
  for (const timeline::DeviceFacts& facts : process_.kernel_facts.devices) {
    if (facts.device >= window_.devices.size()) continue;
    replay::DeviceTraits& device = window_.devices[facts.device];
    device.link_per_ns = static_cast<double>(facts.link_bytes_per_s) / replay::kSecond;
    device.link_is_measured = facts.link_is_measured;
    device.memory_per_ns = static_cast<double>(facts.memory_bytes_per_s) / replay::kSecond;
  }
}

void Analyser::apply_rules(const replay::Schedule& before) {
  const bool is_priced =
      (windows_ <= kWindowsAllPriced || windows_ % kPricedOneIn == 0) && is_timed(window_);
  replay::Edits edits(window_);
  std::optional<replay::Nanos> as_it_ran;
  std::vector<timeline::Fault>& faults = process_.time.faults;
  for (const Rule* rule : timeline_rules()) {
    if (rule->edit == nullptr) continue;
    auto fault = std::ranges::find(faults, rule->name, &timeline::Fault::rule);
    if (fault == faults.end()) fault = faults.insert(fault, {std::string(rule->name)});
    edits.begin(*fault);
    if (is_priced && !as_it_ran) as_it_ran = before.replay(window_, edits, Outlook::kCautious);
    const std::uint64_t earlier = remaining(*fault);
    rule->edit(window_, edits);
    if (is_priced && !edits.changes_nothing()) {
      const auto saving = [&](Outlook outlook) {
        return replay::whole(*as_it_ran - before.replay(window_, edits, outlook));
      };
      fault->replayed += remaining(*fault) - earlier;
      fault->low_saving_ns += saving(Outlook::kCautious);
      fault->high_saving_ns += saving(Outlook::kHopeful);
    }
    if (fault->count == 0) faults.erase(fault);
  }
}

void Analyser::analyse(bool all, bool is_last) {
  waiting_since_ns_ = 0;
  if (window_.size() == 0 && windows_ == 0) return;
  arrivals_.close(all);
  ++windows_;
  describe_devices();
  durations_.estimate(window_);
  contents_.mark_repeats(window_);
  blocks_.resolve(window_);
  regions_.add(window_, process_.time.regions);
  const replay::Schedule before = schedule_;
  window_.busy_before = before.busy_until();
  schedule_.reconstruct(window_);
  blocks_.note_uses(window_);
  accounts_.add(window_);
  replay::add_communication(window_, process_.time);
  charts_.add(window_);
  steps_.add(window_);
  if (is_last) window_.lifetimes = blocks_.end_all(static_cast<double>(process_.time.last_ns));
  hook_time_.take_out(window_);
  apply_rules(before);
  arrivals_.reopen();
}

}  // namespace gpuopt::findings

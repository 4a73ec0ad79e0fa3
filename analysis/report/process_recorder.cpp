#include "analysis/report/process_recorder.hpp"

#include <algorithm>

#include "analysis/hardware/profile.hpp"
#include "analysis/timeline/clock.hpp"
#include "analysis/timeline/devices.hpp"
#include "analysis/timeline/names.hpp"
#include "analysis/timeline/secrets.hpp"

namespace gpuopt::report {
namespace {

using timeline::valid_utf8;

timeline::Totals by_name(const timeline::Snapshot& snapshot,
                         const std::vector<std::string>& names) {
  timeline::Totals totals;
  for (std::size_t i = 0; i < protocol::kCounterCount; ++i) {
    totals.counters.emplace(protocol::kCounters[i].name, snapshot.counters[i]);
  }
  for (std::size_t i = 0; i < std::min(snapshot.calls.size(), names.size()); ++i) {
    if (snapshot.calls[i].count != 0) totals.calls.push_back({names[i], snapshot.calls[i]});
  }
  totals.device_bytes = snapshot.device_bytes;
  totals.pinned_bytes = snapshot.pinned_bytes;
  totals.cached_bytes = snapshot.cached_bytes;
  totals.devices = snapshot.devices;
  for (timeline::DeviceState& device : totals.devices) {
    device.api = valid_utf8(device.api);
    device.name = valid_utf8(device.name);
  }
  return totals;
}

}  // namespace

ProcessRecorder::ProcessRecorder(std::uint64_t id, JobServices& job)
    : job_(job), log_(job.folder.recording().events_prefix(id), job.record_limit) {
  model_.id = id;
  aggregator_ = std::make_unique<timeline::Aggregator>(
      model_, [this](std::uint32_t site, timeline::Stack stack) {
        job_.resolver.submit(model_.id, site, std::move(stack));
      });
}

void ProcessRecorder::set_identity(timeline::Identity identity) {
  identity.command = timeline::mask_secrets(std::move(identity.command));
  for (std::string& word : identity.command) word = valid_utf8(word);
  for (std::string& name : identity.call_names) name = valid_utf8(name);
  // A segment is made at the first call, which can be long after a root's start.
  const std::uint64_t now = timeline::now_ns();
  const std::uint64_t earlier = model_.identity.start_ns != 0 ? model_.identity.start_ns : now;
  identity.start_ns = identity.start_ns != 0 ? std::min(identity.start_ns, earlier) : earlier;
  identity.root |= model_.identity.root;
  model_.identity = std::move(identity);
  job_.checkpoints.set_process(model_.id, model_.identity);
  unsaved_ = true;
}

void ProcessRecorder::add_records(std::span<const std::byte> records, std::uint32_t thread) {
  if (records.empty()) return;
  thread_ = thread;
  const std::uint64_t malformed = timeline::decode_records(records, *this);
  kernels_.start_analyses();
  model_.patterns.bad_records += malformed;
  if (malformed != 0) job_.records_lost_ns = timeline::now_ns();
  unsaved_ = true;
}

void ProcessRecorder::set_snapshot(timeline::Snapshot snapshot) {
  if (snapshot == snapshot_) return;
  constexpr auto kLost = static_cast<std::size_t>(protocol::Counter::kLostRecords);
  if (snapshot.counters[kLost] != snapshot_.counters[kLost])
    job_.records_lost_ns = timeline::now_ns();
  const bool has_new_devices = snapshot.devices.size() != snapshot_.devices.size();
  snapshot_ = std::move(snapshot);
  if (has_new_devices) {
    update_totals();  // the analyser reads them there
    apply_profiles();
  }
  made_gpu_calls_ |= std::any_of(snapshot_.calls.begin(), snapshot_.calls.end(),
                                 [](const timeline::CallTotal& call) { return call.count != 0; });
  unsaved_ = true;
}

void ProcessRecorder::set_site(std::uint32_t number, timeline::Site site) {
  model_.patterns.sites[number - 1] = std::move(site);
  unsaved_ = true;
}

void ProcessRecorder::note_checkpoint() {
  unsaved_ |= !model_.wrote_checkpoint;
  model_.wrote_checkpoint = true;
}

void ProcessRecorder::end(timeline::Ending ending) {
  ending.reason = valid_utf8(ending.reason);
  model_.ending = std::move(ending);
  model_.end_ns = timeline::now_ns();
  job_.checkpoints.end_process(model_.id, model_.ending, model_.end_ns);
  if (analyser_) analyser_->finish();
  analyser_.reset();
  aggregator_.reset();
  forget_unused_calls();
  unsaved_ = true;
}

// A job can have thousands of ended processes, each of which made few of the hundreds of calls.
void ProcessRecorder::forget_unused_calls() {
  std::vector<std::string>& names = model_.identity.call_names;
  std::vector<timeline::CallTotal>& calls = snapshot_.calls;
  while (!calls.empty() && calls.back().count == 0) calls.pop_back();
  names.resize(std::min(names.size(), calls.size()));
  names.shrink_to_fit();
  calls.shrink_to_fit();
}

void ProcessRecorder::on_call(const protocol::CallRecord& call) {
  made_gpu_calls_ = true;
  const std::vector<std::string>& names = model_.identity.call_names;
  if ((call.flags & protocol::call_flags::kFailed) == 0 && call.call < names.size()) {
    queues_.add(call, names[call.call]);
  }
  const timeline::CallNumbers numbers = aggregator_->add_call(call);
  if (!model_.identity.injected) analyser().add_call(call, numbers, thread_);
  events_.add(call, numbers, thread_);
  if (events_.bytes().size() >= log_.block_bytes()) write_events();
}

void ProcessRecorder::on_site(std::uint64_t key, std::span<const std::uint64_t> return_addresses) {
  aggregator_->define_site(key, return_addresses);
}

void ProcessRecorder::on_module(timeline::Module module) {
  aggregator_->define_module(std::move(module));
}

void ProcessRecorder::on_kernel(std::uint64_t key, const std::string& symbol) {
  aggregator_->define_kernel(key, symbol);
}

void ProcessRecorder::on_file(timeline::FileEvent event) {
  events_.add(event);
  if (events_.bytes().size() >= log_.block_bytes()) write_events();
  job_.checkpoints.add(model_.id, std::move(event));
}

void ProcessRecorder::on_log(protocol::LogLevel level, std::string text) {
  if (job_.on_log) job_.on_log(level, model_.identity.pid, std::move(text));
}

bool ProcessRecorder::on_other(protocol::RecordType type, std::span<const std::byte> record) {
  using enum protocol::RecordType;
  if ((type >= kDeviceTime && type <= kMark) || type == kHookTime)
    return analyser().add_record(type, record, thread_, *aggregator_);
  const bool is_sound = kernels_.add(type, record);
  if (type == kDeviceFacts) apply_profiles();
  return is_sound;
}

// A device's facts may come before the snapshot that names it.
void ProcessRecorder::apply_profiles() {
  std::vector<timeline::DeviceFacts>& all = model_.kernel_facts.devices;
  while (calibrated_ < all.size() && all[calibrated_].device < model_.totals.devices.size()) {
    timeline::DeviceFacts& facts = all[calibrated_++];
    const timeline::DeviceState& device = model_.totals.devices[facts.device];
    try {
      const auto profile = hardware::load_profile(
          job_.profiles_folder,
          {device.api, device.name, timeline::uuid_text(device.uuid), facts.pci_address});
      if (profile) hardware::apply_profile(*profile, facts);
    } catch (const std::runtime_error& error) {
      if (job_.on_warning) job_.on_warning(error.what());
    }
  }
}

void ProcessRecorder::write_events() {
  if (listed() && events_.count() != 0) {
    model_.events_written += events_.count();
    job_.folder.attempt([this] { log_.append(events_); });
  }
  events_.clear();
}

void ProcessRecorder::update_totals() {
  model_.totals = by_name(snapshot_, model_.identity.call_names);
  model_.queued = model_.lost_records() == 0 ? std::optional(queues_.total()) : std::nullopt;
}

timeline::ProcessModel ProcessRecorder::outline() {
  if (unsaved_) update_totals();
  timeline::ProcessModel outline;
  outline.id = model_.id;
  outline.identity = model_.identity;
  outline.identity.call_names = {};
  outline.ending = model_.ending;
  outline.end_ns = model_.end_ns;
  outline.totals = model_.totals;
  outline.queued = model_.queued;
  outline.patterns.bad_records = model_.patterns.bad_records;
  timeline::Activity& launches = outline.patterns.launches.emplace_back().calls;
  for (const timeline::LaunchStats& kernel : model_.patterns.launches) launches.merge(kernel.calls);
  outline.kernel_facts.devices = model_.kernel_facts.devices;
  outline.time = model_.time.totals();
  return outline;
}

bool ProcessRecorder::flush() {
  if (analyser_) unsaved_ |= analyser_->catch_up();
  if (!unsaved_ || !listed()) return true;
  write_events();
  if (!model_.running()) events_.release_memory();
  update_totals();
  const auto dropped = [this] { return model_.events_written - log_.events_on_disk(); };
  model_.events_dropped = dropped();
  unsaved_ = !job_.folder.attempt([&] {
    do {
      model_.events_dropped = dropped();
      // While the state is being replaced, there are two of it.
      log_.reserve(2 * job_.folder.recording().save(model_));
    } while (model_.events_dropped != dropped());
  });
  return !unsaved_;
}

}  // namespace gpuopt::report

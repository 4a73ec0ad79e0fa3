#include "analysis/hardware/sampler.hpp"

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <system_error>
#include <thread>
#include <tuple>

#include "analysis/hardware/logger.hpp"
#include "analysis/timeline/clock.hpp"
#include "analysis/timeline/devices.hpp"
#include "analysis/timeline/proc_files.hpp"

namespace gpuopt::hardware {
namespace {

struct Wanted {
  std::string uuid;
  std::string pci_address;
  std::uint32_t vendor = 0;
  std::string name;

  bool operator<(const Wanted& other) const {
    return std::tie(uuid, pci_address, vendor, name) <
           std::tie(other.uuid, other.pci_address, other.vendor, other.name);
  }
};

}  // namespace

struct Sampler::State {
  State(std::uint64_t period, std::uint64_t lasting) : period_ns(period), lasting_ns(lasting) {}

  void match(const std::vector<Card>& cards) {
    for (const Wanted& device : wanted) {
      const Card* card = find_card(cards, device.uuid, device.pci_address, device.vendor);
      if (card == nullptr || loggers.contains(card)) continue;
      timeline::SensorLog log;
      log.host = timeline::own_host();
      log.uuid = device.uuid;
      log.pci_address = card->pci_address;
      log.name = device.name;
      log.memory_total_bytes = card->memory_bytes;
      loggers.try_emplace(card, std::move(log), lasting_ns);
    }
  }

  void run() {
    const std::vector<Card> cards = all_cards();
    std::unique_lock lock(mutex);
    while (!cards.empty() && !must_stop) {
      match(cards);
      for (auto& [card, logger] : loggers) {
        lock.unlock();
        const Reading reading = card->read();
        lock.lock();
        logger.add(reading, timeline::now_ns());
      }
      changed.wait_for(lock, std::chrono::nanoseconds(period_ns), [this] { return must_stop; });
    }
    is_running = false;
    changed.notify_all();
  }

  const std::uint64_t period_ns;
  const std::uint64_t lasting_ns;
  std::mutex mutex;
  std::condition_variable changed;
  std::set<Wanted> wanted;
  std::map<const Card*, Logger> loggers;  // only the thread adds to it
  bool is_running = false;
  bool must_stop = false;
};

Sampler::Sampler(std::uint64_t period_ns, std::uint64_t lasting_ns)
    : state_(std::make_shared<State>(period_ns, lasting_ns)) {}

Sampler::~Sampler() {
  std::unique_lock lock(state_->mutex);
  state_->must_stop = true;
  state_->changed.notify_all();
  state_->changed.wait_for(lock, std::chrono::seconds(1), [this] { return !state_->is_running; });
}

void Sampler::follow_devices_of(const timeline::ProcessModel& process) {
  if (state_->period_ns == 0) return;
  const std::lock_guard lock(state_->mutex);
  const bool was_idle = state_->wanted.empty();
  const std::vector<timeline::DeviceFacts>& all_facts = process.kernel_facts.devices;
  for (std::uint32_t index = 0; index < process.totals.devices.size(); ++index) {
    const timeline::DeviceState& device = process.totals.devices[index];
    Wanted wanted{timeline::uuid_text(device.uuid), "", 0, device.name};
    const auto facts = std::ranges::find(all_facts, index, &timeline::DeviceFacts::device);
    if (facts != all_facts.end()) {
      wanted.pci_address = facts->pci_address;
      wanted.vendor = facts->vendor;
    }
    if (device.live_bytes.peak != 0 && !(wanted.uuid.empty() && wanted.pci_address.empty()))
      state_->wanted.insert(std::move(wanted));
  }
  if (!was_idle || state_->wanted.empty()) return;
  try {
    std::thread([state = state_] { state->run(); }).detach();
    state_->is_running = true;
  } catch (const std::system_error&) {
    // Without a thread, the sensors read "unknown".
  }
}

std::vector<timeline::SensorLog> Sampler::logs() const {
  const std::lock_guard lock(state_->mutex);
  std::vector<timeline::SensorLog> logs;
  logs.reserve(state_->loggers.size());
  for (const auto& [card, logger] : state_->loggers) logs.push_back(logger.log());
  return logs;
}

}  // namespace gpuopt::hardware

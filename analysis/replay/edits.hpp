#pragma once

#include <optional>
#include <vector>

#include "analysis/replay/window.hpp"

namespace gpuopt::replay {

enum class Outlook : std::uint8_t { kCautious, kHopeful };

// What a fix achieves under the cautious assumption, and under the hopeful one.
struct Either {
  Nanos cautious = 0;
  Nanos hopeful = 0;

  Nanos under(Outlook outlook) const { return outlook == Outlook::kCautious ? cautious : hopeful; }
};

// Where a copy runs.
enum class Lane : std::uint8_t {
  kOwn,
  kAside,  // in a stream for its direction, ordered only by the blocks that it names
  kAhead,  // the same, into a second buffer, so that earlier uses of the block do not hold it up
};

struct Edit {
  bool dropped = false;
  bool host_goes_on = false;  // it no longer waits for earlier work
  Lane lane = Lane::kOwn;
  std::optional<Either> think{};
  std::optional<Either> own{};
  std::optional<Either> work{};
};

// One rule's changes to a window, and its account of why.
class Edits {
 public:
  explicit Edits(const Window& window) : window_(window) {}

  // Forgets the changes, and adds what is noted from now on to fault.
  void begin(timeline::Fault& fault) {
    fault_ = &fault;
    if (!changes_.empty()) std::fill(slots_.begin(), slots_.end(), 0);
    slots_.resize(window_.ops.size());
    changes_.clear();
  }

  // The reference lasts until the next call.
  Edit& change(const Op& op) {
    std::uint32_t& slot = slots_[window_.index_of(op)];
    if (slot == 0) {
      changes_.emplace_back();
      slot = static_cast<std::uint32_t>(changes_.size());
    }
    return changes_[slot - 1];
  }

  // Counts one occurrence of the fault.
  void note(const Op& op, std::uint64_t bytes, Nanos time, bool handled = false) {
    note(op.site, bytes, time);
    if (handled) ++fault_->handled;
    if (op.is_kernel()) fault_->kernels.add(op.kernel);
    if (op.region != 0) fault_->regions.add(op.region);
  }
  void note(std::uint32_t site, std::uint64_t bytes, Nanos time) {
    ++fault_->count;
    fault_->bytes += bytes;
    fault_->time_ns += whole(time);
    if (site != timeline::kUnknown) fault_->sites.add(site);
  }
  timeline::Fault& fault() { return *fault_; }

  bool changes_nothing() const { return changes_.empty(); }
  const Edit* at(std::size_t op) const {
    return slots_[op] != 0 ? &changes_[slots_[op] - 1] : nullptr;
  }

 private:
  const Window& window_;
  timeline::Fault* fault_ = nullptr;
  std::vector<std::uint32_t> slots_;
  std::vector<Edit> changes_;
};

}  // namespace gpuopt::replay

#include "analysis/replay/schedule.hpp"

#include <bitset>

namespace gpuopt::replay {
namespace {

// Of the time by which a wait outlasts the samples, this much at most is the wait's own latency.
constexpr Nanos kMostLatency = 100 * kMicrosecond;
// And this share of the work is first put down to the samples' error.
constexpr double kSamplingError = 0.1;
// What a wait for a device that has nothing left to do takes, at most.
constexpr Nanos kLongestEmptyWait = 10 * kMicrosecond;
constexpr std::size_t kBlockSlots = 1024;

Nanos changed(const std::optional<Either>& change, Outlook outlook, Nanos as_it_was) {
  return change ? change->under(outlook) : as_it_was;
}

// A collective lasts until the last rank has joined it, so a delay is put down to those first.
void stretch(const std::vector<Op*>& run, Nanos work, Nanos by) {
  Nanos collective = 0;
  for (const Op* op : run) collective += op->is_collective ? op->work : 0;
  const bool only_collectives = collective > 0 && collective + by >= 0;
  const double factor = std::max(0.0, 1 + by / (only_collectives ? collective : work));
  for (Op* op : run) {
    if (op->is_collective || !only_collectives) op->work *= factor;
  }
}

// The copies that an edit has taken out of their streams, and the blocks that order them.
class SideLanes {
 public:
  Nanos ready(const Window& window, const Op& op) const {
    Nanos time = op.is_blind ? end() : 0;
    for (const BlockUse& block : window.blocks_of(op))
      time = std::max(time, moved_[block.id % kBlockSlots]);
    return time;
  }

  void used(const Window& window, const Op& op, Nanos until) {
    if (op.is_blind) blind_until_ = std::max(blind_until_, until);
    for (const BlockUse& block : window.blocks_of(op)) used_[block.id % kBlockSlots] = until;
  }

  // Returns the copy's end.
  Nanos run(const Window& window, const Op& copy, Lane lane, Nanos submitted, Nanos work) {
    Nanos& free_at = lanes_[copy.is_upload() ? 0 : 1];
    Nanos start = std::max(submitted, free_at);
    if (lane == Lane::kAside) {
      start = std::max({start, blind_until_, ready(window, copy)});
      for (const BlockUse& block : window.blocks_of(copy))
        start = std::max(start, used_[block.id % kBlockSlots]);
    }
    free_at = start + work;
    for (const BlockUse& block : window.blocks_of(copy)) moved_[block.id % kBlockSlots] = free_at;
    return free_at;
  }

  Nanos end() const { return std::max(lanes_[0], lanes_[1]); }

 private:
  std::array<Nanos, 2> lanes_{};
  std::array<Nanos, kBlockSlots> used_{};
  std::array<Nanos, kBlockSlots> moved_{};
  Nanos blind_until_ = 0;
};

}  // namespace

template <typename OpOrMark>
inline Nanos Schedule::ready(const OpOrMark& item) const {
  const Nanos own = streams_[item.stream];
  if (item.order == Order::kIndependent) return own;
  const Device& device = devices_[item.device];
  return std::max(own, item.order == Order::kLegacy ? device.ordered : device.legacy);
}

inline Nanos Schedule::awaited(const Op& op) const {
  if (op.awaits == Awaits::kNothing) return 0;
  if (op.awaits == Awaits::kStream) return ready(op);
  return op.awaits == Awaits::kEvent ? events_[op.object] : devices_[op.device].all;
}

template <typename OpOrMark>
inline void Schedule::occupy(const OpOrMark& item, Nanos until) {
  Device& device = devices_[item.device];
  streams_[item.stream] = until;
  if (item.order == Order::kLegacy) device.legacy = until;
  if (item.order == Order::kOrdered) device.ordered = std::max(device.ordered, until);
  if (until < device.all) return;
  device.all = until;
  device.latest_stream = item.stream;
}

template <typename AnyWindow, typename Visit>
void Schedule::follow(AnyWindow& window, Visit visit) {
  const auto order_by_event = [this](const Mark& mark) {
    if (mark.kind == Mark::Kind::kRecordEvent) events_[mark.object] = ready(mark);
    if (mark.kind == Mark::Kind::kAwaitEvent)
      occupy(mark, std::max(ready(mark), events_[mark.object]));
  };
  walk(window, order_by_event, visit);
}

// Work meets an idle stream where even the samples as taken leave next to no queue, and where a
// wait finds none of the queue that they would leave. Its samples then included the host's
// submission.
void Schedule::find_idle_streams(Window& window) {
  std::array<std::vector<Op*>, kMaxStreams> queued;
  const auto note_idle = [](Op& op) { op.work = op.sampled = op.if_idle; };
  follow(window, [&](Op& op) {
    if (op.awaits == Awaits::kStream || op.awaits == Awaits::kDevice) {
      const std::uint8_t stream =
          op.awaits == Awaits::kStream ? op.stream : devices_[op.device].latest_stream;
      std::vector<Op*>& run = queued[stream];
      if (!run.empty() && op.end - op.start < run.back()->sampled + kLongestEmptyWait) {
        for (Op* earlier : run) note_idle(*earlier);
      }
      run.clear();
      streams_[stream] = std::min(streams_[stream], op.end);
      Device& device = devices_[op.device];
      if (stream == device.latest_stream) {
        for (Nanos* time : {&device.legacy, &device.ordered, &device.all})
          *time = std::min(*time, op.end);
      }
    } else if (op.uses_device()) {
      const Nanos start = std::max(op.end, ready(op));
      occupy(op, start + op.sampled);
      if (start == op.end) queued[op.stream].clear();
      if (start - op.end < op.sampled) note_idle(op);
      queued[op.stream].push_back(&op);
    }
  });
}

// A wait that blocked says when the device really finished, and one that returned says that it had.
// The run of work that led up to it is stretched or shrunk to agree.
void Schedule::fit(Window& window) {
  std::array<std::vector<Op*>, kMaxStreams> runs;
  follow(window, [&](Op& op) {
    if (op.awaits == Awaits::kStream || op.awaits == Awaits::kDevice) {
      Device& device = devices_[op.device];
      const Nanos modelled = awaited(op);
      const std::uint8_t stream = modelled == device.all ? device.latest_stream : op.stream;
      Nanos sum = 0;
      for (const Op* earlier : runs[stream]) sum += earlier->work;
      Nanos real = std::min(modelled, std::max(op.start, op.end - op.sampled));
      if (op.kind == Kind::kWait && op.end > modelled &&
          (modelled > op.start || op.end - op.start > kMostLatency)) {
        const Nanos late = op.end - std::max(modelled, op.start);
        real = op.end -
               std::clamp(late - kSamplingError * sum, std::min(late, kMicrosecond), kMostLatency);
      }
      if (sum > 0 && streams_[stream] == modelled) {
        stretch(runs[stream], sum, real - modelled);
        streams_[stream] = real;
        for (Nanos* time : {&device.legacy, &device.ordered, &device.all}) {
          if (*time == modelled) *time = real;
        }
      }
      runs[stream].clear();
    }
    if (!op.uses_device()) return;
    if (op.awaits != Awaits::kNothing) {
      occupy(op, op.end);
      return;
    }
    if (op.end > ready(op)) runs[op.stream].clear();
    runs[op.stream].push_back(&op);
    occupy(op, std::max(op.end, ready(op)) + op.work);
  });
}

void Schedule::reconstruct(Window& window) {
  if (std::ranges::any_of(window.work, [](const Op& op) { return op.if_idle < op.sampled; }))
    Schedule(*this).find_idle_streams(window);
  Schedule(*this).fit(window);
  follow(window, [&](Op& op) {
    Nanos& thread = threads_[op.thread];
    if (thread == 0) thread = op.start;
    op.think = op.start - thread;
    thread = op.end;
    // Negative where the fit has left the device too slow, so that a replay ends as the run did.
    op.own = op.end - std::max(op.start, awaited(op));
    if (!op.uses_device()) return;
    if (op.awaits != Awaits::kNothing) {
      op.work = op.is_timed ? std::clamp(op.own, 0.0, op.sampled) : std::max(op.own, 0.0);
      op.device_start = op.end - op.work;
    } else {
      op.device_start = std::max(op.end, ready(op));
    }
    op.device_end = op.device_start + op.work;
    occupy(op, op.device_end);
  });
}

Nanos Schedule::replay(const Window& window, const Edits& edits, Outlook outlook) const {
  static const Edit unchanged;
  Schedule now = *this;
  SideLanes side;
  std::bitset<kMaxThreads> gave_work;
  Nanos finish = 0;
  now.follow(window, [&](const Op& op) {
    const Edit* change = edits.at(window.index_of(op));
    const Edit& edit = change != nullptr ? *change : unchanged;
    Nanos& host = now.threads_[op.thread];
    if (host == 0) host = op.start;
    host += changed(edit.think, outlook, op.think);
    if (op.uses_device()) gave_work.set(op.thread);
    if (edit.dropped) return;
    const bool waits = op.awaits != Awaits::kNothing && !edit.host_goes_on;
    if (waits) host = std::max({host, now.awaited(op), side.end()});
    host += changed(edit.own, outlook, op.own);
    if (!op.uses_device()) return;
    const Nanos work = changed(edit.work, outlook, op.work);
    Nanos until = host;
    if (edit.lane != Lane::kOwn) {
      until = side.run(window, op, edit.lane, host, work);
    } else {
      if (!waits) until = std::max({host, now.ready(op), side.ready(window, op)}) + work;
      now.occupy(op, until);
      side.used(window, op, until);
    }
    finish = std::max(finish, until);
  });
  // A thread that only allocates or waits follows the others.
  for (std::size_t thread = 0; thread < kMaxThreads; ++thread) {
    if (gave_work[thread] || gave_work.none()) finish = std::max(finish, now.threads_[thread]);
  }
  return finish;
}

}  // namespace gpuopt::replay

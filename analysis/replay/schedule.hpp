#pragma once

#include <array>

#include "analysis/replay/edits.hpp"

namespace gpuopt::replay {

// When each thread and each stream is next free. Streams do not slow each other here: what they do
// to each other is already in the sampled durations.
class Schedule {
 public:
  // Places a window on the device as it really ran: fits each op's work to the waits that followed
  // it, and fills in its other times.
  void reconstruct(Window& window);
  // Runs a reconstructed window again from this state, with changes. With none it ends as it did.
  Nanos replay(const Window& window, const Edits& edits, Outlook outlook) const;
  Nanos busy_until() const { return std::ranges::max(devices_, {}, &Device::all).all; }

 private:
  struct Device {
    Nanos legacy = 0;
    Nanos ordered = 0;  // the latest of the streams that the legacy one waits for
    Nanos all = 0;
    std::uint8_t latest_stream = 0;
  };

  template <typename OpOrMark>
  Nanos ready(const OpOrMark& item) const;
  Nanos awaited(const Op& op) const;
  template <typename OpOrMark>
  void occupy(const OpOrMark& item, Nanos until);
  // Visits each op, after the events before it have had their effect.
  template <typename AnyWindow, typename Visit>
  void follow(AnyWindow& window, Visit visit);
  void find_idle_streams(Window& window);
  void fit(Window& window);

  std::array<Nanos, kMaxThreads> threads_{};
  std::array<Nanos, kMaxStreams> streams_{};
  std::array<Device, kMaxDevices> devices_{};
  std::array<Nanos, kMaxEvents> events_{};
};

}  // namespace gpuopt::replay

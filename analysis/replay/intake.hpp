#pragma once

#include <array>
#include <map>
#include <optional>
#include <tuple>

#include "analysis/replay/arrivals.hpp"
#include "analysis/timeline/aggregator.hpp"
#include "analysis/timeline/memo.hpp"
#include "analysis/timeline/record_bytes.hpp"

namespace gpuopt::replay {

// Turns records into a window's ops and marks.
class Intake {
 public:
  Intake(timeline::ProcessModel& process, Window& window, Arrivals& arrivals)
      : process_(process), window_(window), arrivals_(arrivals) {}

  void add_call(const protocol::CallRecord& call, const timeline::CallNumbers& numbers,
                std::uint32_t thread);
  // Each is false if the record is malformed.
  bool add_addresses(timeline::Bytes record, std::uint32_t thread);
  bool add_content(timeline::Bytes record, std::uint32_t thread);
  bool add_mark(timeline::Bytes record, std::uint32_t thread);

 private:
  // What a thread has said about its next call.
  struct Prelude {
    std::optional<Kind> is_for;
    Awaits awaits = Awaits::kStream;
    std::uint8_t word_count = 0;
    std::array<std::uint64_t, protocol::kMaxLaunchAddresses> words{};
  };
  struct Stream {
    std::optional<std::uint8_t> index;  // from its first use: frameworks create many that have none
    Order order;
  };
  struct CallTraits {
    bool is_known = false;
    bool is_opencl = false;
    bool is_collective = false;
    bool is_stream_ordered = false;
    bool hides_uses = false;
    Awaits awaits = Awaits::kStream;
  };

  const CallTraits& traits_of(std::uint16_t call);
  const CallTraits& learn_traits(std::uint16_t call);
  bool is_collective_kernel(std::uint32_t kernel);
  Prelude& prelude_of(std::uint32_t thread);
  Stream& stream_of(std::uint8_t device, std::uint64_t handle, std::uint8_t thread);
  template <typename OpOrMark>
  void place_in_stream(OpOrMark& item, std::uint64_t handle);
  void announce_wait(Awaits awaits, std::uint64_t event, std::uint32_t thread);
  std::uint16_t region_named(const std::string& name);

  using StreamKey = std::tuple<std::uint8_t, std::uint64_t, std::uint8_t>;

  timeline::ProcessModel& process_;
  Window& window_;
  Arrivals& arrivals_;
  std::vector<Prelude> preludes_;
  std::vector<CallTraits> traits_;
  std::vector<std::uint8_t> collective_kernels_;  // by number, from 1
  std::map<StreamKey, Stream> streams_;
  timeline::Memo<Stream*, 16> recent_streams_;
  Stream other_streams_{kOtherStreams, Order::kIndependent};
  std::uint32_t used_streams_ = 0;
  std::map<std::string, std::uint16_t> regions_;
};

}  // namespace gpuopt::replay

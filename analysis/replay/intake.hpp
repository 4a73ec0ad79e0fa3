#pragma once

#include <array>
#include <map>
#include <optional>
#include <tuple>

#include "analysis/replay/window.hpp"
#include "analysis/timeline/aggregator.hpp"
#include "analysis/timeline/record_bytes.hpp"

namespace gpuopt::replay {

// Turns records into ops, and keeps those until they are analysed.
class Intake {
 public:
  explicit Intake(timeline::ProcessModel& process) : process_(process) {}

  void add_call(const protocol::CallRecord& call, const timeline::CallNumbers& numbers,
                std::uint32_t thread);
  // Each is false if the record is malformed.
  bool add_addresses(timeline::Bytes record, std::uint32_t thread);
  bool add_content(timeline::Bytes record, std::uint32_t thread);
  bool add_mark(timeline::Bytes record, std::uint32_t thread);

  std::size_t size() const { return ops_.size(); }
  // Unless it takes all, it keeps the newest ones: other threads' calls and samples may still come.
  void take(bool all, Window& window);

 private:
  // What a thread has said about its next call.
  struct Prelude {
    std::optional<Kind> is_for;
    std::vector<std::uint64_t> words;
    Awaits awaits = Awaits::kStream;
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
  bool is_collective_kernel(std::uint32_t kernel);
  Prelude& prelude_of(std::uint32_t thread);
  Stream& stream_of(std::uint8_t device, std::uint64_t handle, std::uint8_t thread);
  void place(Op& op, std::uint8_t device, std::uint64_t stream, std::uint32_t thread);
  std::uint16_t region_named(const std::string& name);

  using StreamKey = std::tuple<std::uint8_t, std::uint64_t, std::uint8_t>;

  timeline::ProcessModel& process_;
  std::vector<Op> ops_;
  std::vector<std::uint64_t> words_;
  std::vector<Prelude> preludes_;
  std::vector<CallTraits> traits_;
  std::vector<bool> collective_kernels_;  // by number, from 1
  std::map<StreamKey, Stream> streams_;
  Stream other_streams_{kOtherStreams, Order::kIndependent};
  std::uint32_t used_streams_ = 0;
  std::map<std::string, std::uint16_t> regions_;
};

}  // namespace gpuopt::replay

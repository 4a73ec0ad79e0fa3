#pragma once

#include "interpose/api/opencl/api.hpp"
#include "interpose/api/opencl/downloads.hpp"
#include "interpose/record/timeline.hpp"

namespace gpuopt::api::opencl {

// One clEnqueue* call of the program's. It notes which watched buffers the queue now uses, and
// makes the command wait for their preparation.
class Command {
 public:
  Command(record::Call& call, cl_command_queue handle);
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  ~Command();

  // Call with each argument, before submit.
  void inspect(cl_mem handle);
  void inspect(cl_kernel handle);
  template <typename Other>
  void inspect(Other /*argument*/) {}

  // Call before submit, for a command that reads or writes the program's memory.
  void transfers_host_memory(bool blocking);

  // Call one of these before submit, after inspect. They may choose the command as a sample.
  void consider_timing(std::uint64_t bytes);
  void consider_timing(cl_uint dimensions, const size_t* global);

  // For a read or map that does not block; call before submit. kStart is one of downloads.hpp's
  // mirror functions, and calls the next two.
  template <auto kStart, typename... Arguments>
  void mirror(Arguments... arguments) {
    constexpr std::size_t kWaitList = position_of<const cl_event*, Arguments...>();
    given_wait_list_ = {argument_at<kWaitList - 1>(arguments...),
                        argument_at<kWaitList>(arguments...)};
    call_with_leading(kStart, *this, arguments...);
  }
  std::pair<cl_uint, const cl_event*> mirrors_wait_list();
  void follow(std::shared_ptr<Mirror> mirror);

  template <typename Result, typename... Arguments>
  Result submit(Result (*real)(Arguments...), Arguments... arguments) {
    constexpr std::size_t kWaitList = position_of<const cl_event*, Arguments...>();
    auto all = std::tie(arguments...);
    given_wait_list_ = {std::get<kWaitList - 1>(all), std::get<kWaitList>(all)};
    cl_event*& event = std::get<kWaitList + 1>(all);
    if (is_sampled_ && event == nullptr) event = &own_event_;
    if (!preparations_.empty()) {
      extend_wait_list(std::get<kWaitList - 1>(all), std::get<kWaitList>(all));
    }
    const Result result = forward_or_retry(call_, real, arguments...);
    if (number_ != 0) --queue_->being_submitted;
    if (status_of(result, arguments...) == CL_SUCCESS) accepted(event);
    if (transfers_ahead_ && status_of(result, arguments...) == CL_SUCCESS) {
      note_drained(*queue_, *transfers_ahead_);
    }
    if (mirror_) {
      mirror_->is_wanted = status_of(result, arguments...) == CL_SUCCESS;
      keep_until_arrival(std::move(mirror_));
    }
    if constexpr (std::is_pointer_v<Result>) mapped_ = result;
    return result;
  }

  // What the command was, once it has been accepted.
  void copied(const void* destination, const void* source, std::uint64_t bytes,
              protocol::Direction direction, bool blocking);
  void filled(const void* destination, std::uint64_t bytes);
  void launched(record::LaunchShape shape);
  void mark(record::MarkKind kind, const void* memory, std::uint64_t bytes = 0);
  void note_blocking();
  void leave_overlap_uncounted() { counts_overlap_ = false; }

  record::Call& call() const { return call_; }
  const std::shared_ptr<Queue>& queue() const { return queue_; }
  const Device& device() const;
  const void* mapped() const { return mapped_; }

 private:
  void accepted(const cl_event* event);
  std::uint64_t address_in_block(const void* memory) const;
  void use(const BufferPointer& buffer);
  void extend_wait_list(cl_uint& count, const cl_event*& list);

  record::Call& call_;
  cl_command_queue handle_;
  std::shared_ptr<Queue> queue_;  // null if it was not seen to be created
  std::uint64_t earlier_;         // the queue's latest_submitted before this command
  std::uint64_t number_ = 0;      // 0 unless it uses a watched buffer
  const record::KernelName* kernel_name_ = nullptr;
  std::uint32_t local_bytes_ = 0;
  const void* mapped_ = nullptr;
  std::vector<EventsPointer> preparations_;
  std::vector<cl_event> wait_list_;
  std::pair<cl_uint, const cl_event*> given_wait_list_{};
  std::shared_ptr<Mirror> mirror_;
  std::optional<UnfinishedTransfer> unfinished_;
  std::optional<std::uint64_t> transfers_ahead_;  // set if the command waits for all of its queue
  bool counts_overlap_ = true;

  bool knows_addresses_ = false;
  record::LaunchAddresses addresses_;
  std::vector<std::pair<const void*, cl_mem>> views_;  // each with its owner
  bool is_sampled_ = false;
  cl_event own_event_ = nullptr;
  cl_event programs_event_ = nullptr;
};

// The last size among a command's arguments. For a plain transfer it is the number of bytes.
template <typename... Arguments>
std::uint64_t last_size_among(Arguments... arguments) {
  std::uint64_t size = 0;
  const auto look_at = [&](auto argument) {
    if constexpr (std::is_same_v<decltype(argument), size_t>) size = argument;
  };
  (look_at(arguments), ...);
  return size;
}

// Calls kDescribe(command, leading arguments after the queue...) after a success.
template <auto kDescribe, bool kTransfers = false, auto kMirror = nullptr>
struct Enqueues {
  template <typename Result, typename... Arguments>
  static Result handle(record::Call& call, Result (*real)(cl_command_queue, Arguments...),
                       cl_command_queue queue, Arguments... arguments) {
    Command command(call, queue);
    (command.inspect(arguments), ...);
    constexpr std::size_t kList = position_of<const cl_mem*, Arguments...>();
    if constexpr (kList < sizeof...(Arguments)) {
      const cl_mem* list = argument_at<kList>(arguments...);
      const cl_uint count = list == nullptr ? 0 : argument_at<kList - 1>(arguments...);
      for (cl_uint index = 0; index < count; ++index) command.inspect(list[index]);
    }
    if constexpr (kTransfers) command.transfers_host_memory(argument_at<1>(arguments...));
    if constexpr (!std::is_null_pointer_v<decltype(kMirror)>) {
      if (argument_at<1>(arguments...) == CL_FALSE && record::hashes_downloads()) {
        command.mirror<kMirror>(arguments...);
      }
    }
    if constexpr (std::is_same_v<decltype(real), decltype(&clEnqueueNDRangeKernel)>) {
      command.consider_timing(argument_at<1>(arguments...), argument_at<3>(arguments...));
    } else if constexpr (kList == sizeof...(Arguments)) {
      command.consider_timing(last_size_among(arguments...));
    }
    const Result result = command.submit(real, queue, arguments...);
    if (status_of(result, arguments...) == CL_SUCCESS) {
      call_with_leading(kDescribe, command, arguments...);
    }
    return result;
  }
};

// For a read, write or map, whose arguments start with a queue, a cl_mem and whether it blocks.
template <auto kDescribe, auto kMirror = nullptr>
using Transfers = Enqueues<kDescribe, true, kMirror>;

}  // namespace gpuopt::api::opencl

#pragma once

#include <array>

#include "analysis/replay/window.hpp"

namespace gpuopt::replay {

// Gathers ops and marks in a window as they come, lane by lane, and puts them in order of time.
// Within a thread, the order of arrival stands.
class Arrivals {
 public:
  explicit Arrivals(Window& window) : window_(window) {}

  // The caller fills in the rest.
  Op& add_op(std::uint8_t thread, Nanos start, Nanos end) {
    static constexpr Op kBlank;
    window_.ops.push_back(kBlank);
    Op& op = window_.ops.back();
    op.thread = thread;
    op.start = arrive(thread, start);
    latest_[thread] = op.end = std::max(end, op.start);
    return op;
  }

  Mark& add_mark(std::uint8_t thread, Nanos time) {
    Mark& mark = window_.marks.emplace_back();
    mark.thread = thread;
    mark.ops_before = static_cast<std::uint32_t>(window_.ops.size());
    latest_[thread] = mark.time = arrive(thread, time);
    return mark;
  }

  // Makes the window ready for analysis. Unless it is to have all, the newest are held back: other
  // threads' calls and samples may still come.
  void close(bool all);
  // Leaves in the window only what was held back.
  void reopen();

 private:
  Nanos arrive(std::uint8_t thread, Nanos time) {
    time = std::max(time, latest_[thread]);
    is_in_order_ &= time >= newest_;
    newest_ = std::max(newest_, time);
    return time;
  }

  void sort();
  void hold_back_newest();

  Window& window_;
  Window held_;
  std::array<Nanos, kMaxThreads> latest_{};
  Nanos newest_ = 0;
  bool is_in_order_ = true;
};

}  // namespace gpuopt::replay

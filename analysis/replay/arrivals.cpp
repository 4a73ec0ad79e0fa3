#include "analysis/replay/arrivals.hpp"

namespace gpuopt::replay {
namespace {

constexpr Nanos kLongestHeld = 20 * kMillisecond;
constexpr std::size_t kMostHeldOneIn = 8;

}  // namespace

void Arrivals::sort() {
  struct Entry {
    Nanos time;
    std::uint32_t index;
    bool is_mark;
  };
  std::vector<Entry> entries;
  entries.reserve(window_.size());
  std::uint32_t marks = 0;
  std::uint32_t ops = 0;
  walk(
      window_,
      [&](const Mark& mark) {
        entries.push_back({mark.time, marks++, true});
      },
      [&](const Op& op) {
        entries.push_back({op.start, ops++, false});
      });
  std::ranges::stable_sort(entries, {}, &Entry::time);
  for (const Entry& entry : entries) {
    if (entry.is_mark) {
      held_.marks.emplace_back(window_.marks[entry.index]).ops_before =
          static_cast<std::uint32_t>(held_.ops.size());
    } else {
      held_.ops.push_back(window_.ops[entry.index]);
    }
  }
  std::swap(window_.ops, held_.ops);
  std::swap(window_.marks, held_.marks);
  held_.ops.clear();
  held_.marks.clear();
}

void Arrivals::hold_back_newest() {
  auto op = window_.ops.end();
  auto mark = window_.marks.end();
  for (std::size_t room = window_.size() / kMostHeldOneIn; room != 0; --room) {
    const bool is_mark =
        mark != window_.marks.begin() && std::prev(mark)->ops_before == op - window_.ops.begin();
    if ((is_mark ? std::prev(mark)->time : std::prev(op)->start) < newest_ - kLongestHeld) break;
    if (is_mark) {
      --mark;
    } else {
      --op;
    }
  }
  held_.ops.assign(op, window_.ops.end());
  held_.marks.assign(mark, window_.marks.end());
  window_.ops.erase(op, window_.ops.end());
  window_.marks.erase(mark, window_.marks.end());
  for (Mark& held : held_.marks) held.ops_before -= static_cast<std::uint32_t>(window_.ops.size());
  for (Op& held : held_.ops) {
    const std::span<const std::uint64_t> words = window_.words_of(held);
    held.first_word = static_cast<std::uint32_t>(held_.words.size());
    for (const std::uint64_t word : words) held_.words.push_back(word);
  }
}

void Arrivals::close(bool all) {
  if (!std::exchange(is_in_order_, true)) sort();
  if (!all) hold_back_newest();
  window_.select();
}

// A wild time in one record must not outlast its window.
void Arrivals::reopen() {
  window_.ops = held_.ops;
  window_.marks = held_.marks;
  window_.words = held_.words;
  held_.ops.clear();
  held_.marks.clear();
  held_.words.clear();
  latest_ = {};
  newest_ = 0;
  walk(
      window_, [&](const Mark& mark) { newest_ = latest_[mark.thread] = mark.time; },
      [&](const Op& op) {
        newest_ = op.start;
        latest_[op.thread] = op.end;
      });
}

}  // namespace gpuopt::replay

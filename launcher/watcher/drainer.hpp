#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <vector>

#include "launcher/watcher/segment_reader.hpp"

namespace gpuopt::watcher {

// Empties the rings from a thread of its own, so that a slow report or disk loses no records.
// What it holds is capped; beyond the cap the rings fill, and their writers count what they drop.
class Drainer {
 public:
  Drainer();
  ~Drainer();
  Drainer(const Drainer&) = delete;
  Drainer& operator=(const Drainer&) = delete;

  // The segment must live until it has been removed.
  void add(SegmentReader& segment);
  void remove(SegmentReader& segment);

  // Everything that the segment's process has written since the last call.
  std::vector<Batch> take(SegmentReader& segment);
  std::size_t backlog_bytes();

 private:
  void run();
  double drain_all();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::unordered_map<SegmentReader*, std::vector<Batch>> backlogs_;
  std::size_t backlog_bytes_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace gpuopt::watcher

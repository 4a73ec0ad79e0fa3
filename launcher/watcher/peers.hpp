#pragma once

#include <deque>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "analysis/report/report_model.hpp"
#include "launcher/watcher/job_folder.hpp"

namespace gpuopt::watcher {

// What a watcher does about the other nodes of its job. The first that still runs keeps the job's
// report up to date, and the last to end completes it.
class Peers {
 public:
  explicit Peers(const JobFolder& folder) : folder_(folder), exist_(!folder.node_name().empty()) {}

  // Once true, it stays so.
  bool exist() const { return exist_; }
  void look_for_them();

  // This node's clock less the first node's, to about a second.
  std::int64_t clock_offset_ns() const;
  // Improves that, unless this is the first node.
  void observe_first_node();
  // Does what is due, and waits for none of it.
  void advance();
  // The whole job as last merged, if that is this node's task.
  const report::Report* merged() const { return merged_ ? &*merged_ : nullptr; }

  // Call once this node's state is final. Gives the job's summary, if this node is to print it.
  std::string finish();

 private:
  bool is_first_that_runs() const;

  const JobFolder& folder_;
  bool exist_;
  bool reports_ = folder_.node_name().empty();
  std::deque<std::int64_t> offsets_ns_;
  std::uint64_t first_node_ns_ = 0;
  std::uint64_t next_observation_ns_ = 0;
  std::future<std::optional<report::Report>> merging_;
  std::uint64_t merge_began_ns_ = 0;
  std::uint64_t next_merge_ns_ = 0;
  std::optional<report::Report> merged_;
};

}  // namespace gpuopt::watcher

#pragma once

#include <functional>
#include <map>
#include <memory>

#include "launcher/nodes/requests.hpp"
#include "launcher/processes/signals.hpp"
#include "launcher/watcher/job_folder.hpp"

namespace gpuopt::watcher {

// Answers the requests in the job's folder, and signals this node's processes for them.
class Orders {
 public:
  // The job at this moment; a thorough one has a fresh census.
  using Outline = std::function<timeline::SavedJob(bool thorough)>;

  Orders(const JobFolder& folder, Outline outline)
      : folder_(folder), outline_(std::move(outline)) {}

  // Call each time that the job's events have been drained.
  void serve(bool has_peers);
  // Nobody is left to take orders after this, so a job that is being ended is ended whole.
  void finish();

 private:
  struct Hold {
    std::string file;
    std::string token;
    processes::Freeze freeze{};
    bool has_stopped = false;
    bool is_answered = false;
  };
  struct Seen {
    std::string token;
    std::uint64_t since_ns = 0;
  };

  void obey(const std::string& file, const nodes::RequestName& request);
  void tighten_hold();
  void answer(const std::string& token, const timeline::SavedJob& job) const;
  void forget(const std::vector<std::string>& files);

  const JobFolder& folder_;
  Outline outline_;
  std::map<std::string, Seen> seen_;  // by the request's file
  std::unique_ptr<Hold> hold_;
  std::optional<timeline::Census> terminated_;
  std::uint64_t next_look_ns_ = 0;
  std::uint64_t alert_until_ns_ = 0;
};

}  // namespace gpuopt::watcher

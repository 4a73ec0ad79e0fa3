#pragma once

// How a command reaches the watchers that no socket does. It puts a request in the job's folder,
// which only the job's owner and root can write, and each watcher puts an answer in its own.

#include <optional>
#include <string>
#include <vector>

#include "analysis/timeline/job_model.hpp"

namespace gpuopt::nodes {

// Each is answered with the node's outline.
enum class Order : std::uint8_t {
  kBrief,
  kStatus,
  kFreeze,  // until the request is removed; answered once every process has stopped
  kDoom,    // SIGTERM, which a stopped process takes as soon as it runs again
  kTerminate,
  kKill,
};

// False, with nothing sent, for an order that ends no process.
bool signal_as_ordered(Order order, const std::vector<timeline::LivingProcess>& processes);

// A watcher lets go after this long, should the command have died.
inline constexpr std::uint64_t kLongestFreezeNs = 18'000'000'000;

struct RequestName {
  std::string token;
  Order order;
};

// Nothing for a file that is no request.
std::optional<RequestName> parse_request(std::string_view file_name);
std::string answer_path(const std::string& node_folder, const std::string& token);

// Those of a node's processes that a request names, by pid and start time.
std::vector<timeline::LivingProcess> targets_in(const std::string& request_path,
                                                const std::string& node_name);

// It stands for as long as this lives.
class Request {
 public:
  // Throws std::system_error when the folder cannot be written.
  Request(std::string job_folder, Order order, const std::vector<timeline::Node>& nodes = {},
          const std::vector<timeline::LivingProcess>& targets = {});
  ~Request();
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;

  const std::string& job_folder() const { return job_folder_; }
  Order order() const { return order_; }
  std::optional<timeline::SavedJob> answer_of(const std::string& node_name) const;

 private:
  std::string job_folder_;
  Order order_;
  std::string token_;
  std::string path_;
};

}  // namespace gpuopt::nodes

#include "analysis/cluster/node_folders.hpp"

#include <algorithm>
#include <stdexcept>

#include "analysis/timeline/block_file.hpp"
#include "analysis/timeline/file_io.hpp"
#include "analysis/timeline/names.hpp"

namespace gpuopt::cluster {
namespace {

// A watcher writes its state each second.
constexpr std::uint64_t kQuietAfterNs = 10'000'000'000;

// An NFS client remembers what a folder held, until the folder is opened again.
void revalidate(const std::string& folder) {
  timeline::names_in(folder + "/recording");
}

}  // namespace

std::vector<std::string> node_names(const std::string& job_folder) {
  std::vector<std::string> names = timeline::names_in(job_folder + '/' + kNodesFolder);
  names.emplace_back();
  std::ranges::sort(names);
  return names;
}

std::string node_folder(const std::string& job_folder, const std::string& name) {
  return name.empty() ? job_folder : job_folder + '/' + kNodesFolder + '/' + name;
}

std::string job_folder_of(const std::string& folder) {
  const std::string_view parent = timeline::folder_of(folder);
  std::string job(timeline::folder_of(parent));
  const bool is_node =
      timeline::file_name(parent) == kNodesFolder && ::access((job + "/pids").c_str(), F_OK) == 0;
  return is_node ? job : folder;
}

std::optional<timeline::JobState> state_of_node(const std::string& folder) {
  revalidate(folder);
  try {
    return timeline::Recording(folder).load_state();
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

Part load_part(const std::string& job_folder, const std::string& name) {
  const std::string folder = node_folder(job_folder, name);
  revalidate(folder);
  Part part{.name = name};
  try {
    part.job = timeline::Recording(folder).load();
  } catch (const timeline::NewerVersion&) {
    throw;
  } catch (const std::runtime_error& error) {
    if (name.empty()) throw;
    part.job.state.host = timeline::valid_utf8(name.substr(0, name.rfind('-')));
    part.job.damage = {error.what()};
    part.job.lacks_job_state = part.job.lacks_processes = true;
  }
  part.is_quiet = part.job.lacks_job_state;
  return part;
}

timeline::LoadedJob load_job(const std::string& job_folder) {
  const std::vector<std::string> names = node_names(job_folder);
  if (names.size() == 1) return timeline::Recording(job_folder).load();
  // Loading takes long for many nodes, so who lags is judged by a quick look at all of them first.
  std::vector<std::uint64_t> heard_ns;
  for (const std::string& name : names) {
    const auto state = state_of_node(node_folder(job_folder, name));
    heard_ns.push_back(state ? on_first_clock(state->as_of_ns, state->clock_offset_ns) : 0);
  }
  const std::uint64_t latest_ns = std::ranges::max(heard_ns);
  std::vector<Part> parts;
  for (const std::string& name : names) {
    const bool lags = latest_ns - heard_ns[parts.size()] > kQuietAfterNs;
    Part& part = parts.emplace_back(load_part(job_folder, name));
    part.is_quiet |= lags && !part.job.state.final;
  }
  return merge_parts(std::move(parts));
}

}  // namespace gpuopt::cluster

#include "analysis/report/perfetto_calls.hpp"

#include <algorithm>

#include "analysis/report/wording.hpp"

namespace gpuopt::report {
namespace {

using protocol::Effect;

// More than a process has lanes.
constexpr std::uint32_t kMaxThread = 4096;
constexpr const char* kFlagNames[] = {"failed",       "blocking",   "pageable", "pooled",
                                      "staged",       "sent ahead", "graph",    "cooperative",
                                      "wait skipped", "peer"};

}  // namespace

CallSlices::CallSlices(PerfettoWriter& trace, const timeline::ProcessModel& process,
                       PerfettoWriter::Track parent)
    : trace_(trace), parent_(parent) {
  for (const std::string& name : process.identity.call_names)
    names_.push_back(trace.add_name(name));
  names_.push_back(trace.add_name("unknown call"));
  for (const timeline::Kernel& kernel : process.patterns.kernels)
    kernels_.push_back(trace.add_text(kernel.name));
  for (const timeline::Site& site : process.patterns.sites)
    sites_.push_back(trace.add_text(site.empty() ? "unknown" : describe(site.front())));
  for (const char* kind : {"device", "managed", "pinned", "registered"})
    kinds_.push_back(trace.add_text(kind));
  for (const char* direction :
       {"unknown", "host to device", "device to host", "device to device", "host to host"}) {
    directions_.push_back(trace.add_text(direction));
  }
}

void CallSlices::add(const timeline::CallEvent& call) {
  if ((call.flags & protocol::call_flags::kFailed) != 0) {
    trace_.argument(status_, std::to_string(call.status));
  } else {
    add_details(call);
  }
  if (call.device != protocol::kUnknownDevice) trace_.argument(device_, call.device);
  add_from(sites_, std::uint64_t{call.site} - 1, site_);
  add_flags(call.flags);
  rows_of(call.thread)
      .add(names_[std::min<std::size_t>(call.call, names_.size() - 1)], call.start_ns,
           call.start_ns + call.duration_ns);
}

// docs/recording.md lists the details of each effect.
void CallSlices::add_details(const timeline::CallEvent& call) {
  const auto& details = call.details;
  switch (call.effect) {
    case Effect::kAllocate:
    case Effect::kFree:
      trace_.pointer_argument(address_, details[0]);
      if (details[1] == 0) return;  // a free of a block that was not seen to be allocated
      trace_.argument(bytes_, details[1]);
      add_from(kinds_, details[2], kind_);
      return;
    case Effect::kCopy:
      add_from(directions_, details[3], direction_);
      [[fallthrough]];
    case Effect::kSet:
      trace_.argument(bytes_, details[2]);
      break;
    case Effect::kLaunch:
      add_from(kernels_, details[0] - 1, kernel_);
      if (details[1] != 0) trace_.argument(grid_, extent(details[1], details[2], details[3]));
      if (details[4] != 0) trace_.argument(block_, extent(details[4], details[5], details[6]));
      break;
    case Effect::kWait:
      break;
    default:
      return;
  }
  trace_.pointer_argument(stream_, call.stream);
}

void CallSlices::add_flags(std::uint16_t flags) {
  flags &= (1U << std::size(kFlagNames)) - 1;
  if (flags == 0) return;
  const auto [list, is_new] = flag_lists_.try_emplace(flags);
  if (is_new) {
    std::string text;
    for (std::size_t bit = 0; bit < std::size(kFlagNames); ++bit) {
      if ((flags >> bit & 1U) != 0) text.append(text.empty() ? "" : ", ").append(kFlagNames[bit]);
    }
    list->second = trace_.add_text(text);
  }
  trace_.argument(flags_, list->second);
}

void CallSlices::add_from(const std::vector<Text>& table, std::uint64_t index, Key key) {
  if (index < table.size()) trace_.argument(key, table[index]);
}

SliceRows& CallSlices::rows_of(std::uint32_t thread) {
  if (thread > kMaxThread) thread = 0;
  if (const auto found = threads_.find(thread); found != threads_.end()) return found->second;
  const std::string who = thread == 0 ? "any thread" : "thread " + std::to_string(thread);
  return threads_.try_emplace(thread, trace_, "calls of " + who + " (host time)", parent_)
      .first->second;
}

}  // namespace gpuopt::report

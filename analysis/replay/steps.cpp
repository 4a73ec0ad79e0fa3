#include "analysis/replay/steps.hpp"

#include <map>

#include "analysis/timeline/by_number.hpp"

namespace gpuopt::replay {
namespace {

constexpr std::size_t kMostLaunches = 32768;
constexpr std::uint32_t kGraph = timeline::kOverflow - 1;
constexpr std::size_t kLeastSteps = 4;
constexpr std::size_t kMostCandidates = 16;
constexpr double kLeastAgreement = 0.8;

// How often each kernel came again after each distance, by distance and kernel.
auto returns_in(const std::vector<std::uint32_t>& kernels) {
  struct Last {
    std::optional<std::size_t> position;
    std::size_t distance = 0;
    std::size_t* count = nullptr;  // of that distance, which in a loop is the next one too
  };
  std::map<std::pair<std::size_t, std::uint32_t>, std::size_t> returns;
  timeline::ByNumber<Last> lasts;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    Last& last = lasts.at(kernels[i]);
    const std::optional<std::size_t> before = std::exchange(last.position, i);
    if (!before) continue;
    if (last.count == nullptr || last.distance != i - *before) {
      last.distance = i - *before;
      last.count = &returns[{last.distance, kernels[i]}];
    }
    ++*last.count;
  }
  return returns;
}

double agreement(const std::vector<std::uint32_t>& kernels, std::size_t period) {
  std::size_t same = 0;
  for (std::size_t i = period; i < kernels.size(); ++i)
    same += kernels[i] == kernels[i - period] ? 1 : 0;
  return static_cast<double>(same) / static_cast<double>(kernels.size() - period);
}

}  // namespace

void StepFinder::add(const Window& window) {
  for (const Op& op : window.work) {
    if (op.kind != Kind::kLaunch) continue;
    kernels_.push_back(op.is_kernel() ? op.kernel : kGraph);
    times_.push_back(op.start);
  }
  if (kernels_.size() <= kMostLaunches) return;
  constexpr auto kKept = static_cast<std::ptrdiff_t>(kMostLaunches / 2);
  kernels_.erase(kernels_.begin(), kernels_.end() - kKept);
  times_.erase(times_.begin(), times_.end() - kKept);
}

// A kernel that is launched once in each step comes again after exactly a step's launches.
std::optional<timeline::Step> StepFinder::find() const {
  std::optional<timeline::Step> step;
  double best = kLeastAgreement;
  std::size_t tried = 0;
  std::size_t candidates = 0;
  for (const auto& [key, count] : returns_in(kernels_)) {
    const auto [period, kernel] = key;
    const bool spans_most = 2 * count * period >= kernels_.size();
    if (period == tried || count + 1 < kLeastSteps || !spans_most) continue;
    if (++candidates > kMostCandidates) break;
    tried = period;
    if (const double share = agreement(kernels_, period); share > best) {
      best = share;
      step = {kernel, kernel == kGraph, period};
    }
  }
  if (!step) return std::nullopt;

  std::vector<Nanos> lengths;
  for (std::size_t i = step->launches; i < kernels_.size(); ++i) {
    if (kernels_[i] == step->kernel && kernels_[i - step->launches] == step->kernel)
      lengths.push_back(times_[i] - times_[i - step->launches]);
  }
  const auto middle = lengths.begin() + static_cast<std::ptrdiff_t>(lengths.size() / 2);
  std::nth_element(lengths.begin(), middle, lengths.end());
  step->median_ns = whole(*middle);
  if (step->graph) step->kernel = timeline::kUnknown;
  return step;
}

}  // namespace gpuopt::replay

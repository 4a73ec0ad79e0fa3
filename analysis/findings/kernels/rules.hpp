#pragma once

// The kernel rules, and what they share. docs/kernels.md gives their thresholds.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/findings/finding.hpp"
#include "analysis/kernel/profile.hpp"

namespace gpuopt::findings::kernels {

extern const Rule kLowOccupancy;
extern const Rule kRegisterPressure;
extern const Rule kSmallGrid;
extern const Rule kUncoalescedAccess;
extern const Rule kBankConflict;
extern const Rule kSharedMemoryReuse;
extern const Rule kWarpDivergence;
extern const Rule kTensorCoresUnused;

// Those on a known device, with a known block, that are not a tuned library's.
std::vector<kernel::Profile> own_kernels(const timeline::ProcessModel& process);
// Of those, the ones whose PTX was analysed and that run more than one block.
std::vector<kernel::Profile> analysed_kernels(const timeline::ProcessModel& process);

// With the subject and the sites. severity, from 0 to 1, weighs the kernel's threads.
Finding finding_about(const Rule& rule, const timeline::ProcessModel& process,
                      const kernel::Profile& kernel, Basis basis, double severity);

// Whether blocks wait for room on the multiprocessors, so that occupancy is what limits them.
bool has_waiting_blocks(const kernel::Profile& kernel);
// Whether the faulty instructions at least double the cost of the kernel's accesses, and are not
// lost among its other work, as a structure that is read once before a long loop is.
bool is_mostly_wasted(const timeline::AccessSummary& accesses, const timeline::CodeFacts& code);

// Empty unless the kernel's occupancy is known.
std::vector<std::string> occupancy_arithmetic(const kernel::Profile& kernel);
std::string place_text(const timeline::CodePlace& place);           // "matmul.cu:12", "PTX line 80"
std::string block_text(const std::array<std::uint32_t, 3>& block);  // "256", "16 x 16"
std::string method_text(const timeline::CodeFacts& code);
std::string others_text(const timeline::AccessSummary& accesses);

inline double ratio(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace gpuopt::findings::kernels

#pragma once

#include "analysis/hardware/profile.hpp"
#include "analysis/report/sections.hpp"
#include "analysis/timeline/units.hpp"

namespace gpuopt::devices {

inline void add_figures(const hardware::Profile& profile, report::Section& section) {
  for (const hardware::Figure& figure : hardware::kFigures) {
    const std::optional<double>& value = profile.*figure.value;
    const std::string_view key = figure.key;
    section.facts.emplace_back(figure.label, !value                         ? "unknown"
                                             : key.ends_with("bytes_per_s") ? timeline::rate(*value)
                                             : key == "flops" ? timeline::flops(*value)
                                                              : timeline::duration(*value));
  }
}

}  // namespace gpuopt::devices

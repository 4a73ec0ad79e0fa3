#pragma once

// What the JSON of the report and of the status share.

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "analysis/report/report_model.hpp"

namespace gpuopt::report {

using Json = nlohmann::ordered_json;

// Raised when a key is removed or changes its meaning, not when one is added.
inline constexpr int kSchema = 1;

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

inline Json or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json list(const auto& items, auto convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json site_json(const timeline::Site& frames);
Json aside_json(const AsideReason& aside);
Json findings_json(const Report& report);
Json time_json(const Report& report);
Json kill_impact_json(const Report& report);
Json sensors_json(const std::optional<timeline::SensorLog>& log);
Json nodes_json(const Report& report);
Json alerts_json(const Report& report);
void add_parallel_json(const Report& report, Json& json);

}  // namespace gpuopt::report

#pragma once

#include <span>
#include <string>
#include <string_view>

#include "collbench/tools/analysis/compare.hpp"

namespace collbench {

struct ReportSettings {
  std::string version;
  std::string title = "collbench report";
  CompareSettings compare;
  bool has_baseline = false;  // The first run is one, however many there are.
};

// One HTML file, whose charts need neither a network nor its script.
std::string report_page(std::span<const RunSet> sets, const ReportSettings& settings);

std::string_view report_style();
std::string_view report_script();

}  // namespace collbench

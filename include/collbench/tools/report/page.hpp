#pragma once

#include <span>
#include <string>

#include "collbench/tools/analysis/compare.hpp"

namespace collbench {

struct DiagnosedJob {
  std::string path;
  std::string json;  // As collbench diagnose writes it.
};

struct ReportSettings {
  std::string version;
  std::string title = "collbench report";
  CompareSettings compare;
  bool has_baseline = false;  // Every other run is then compared with the first.
};

// The whole report as one HTML file. Its charts show without a network and without JavaScript.
std::string report_page(std::span<const RunSet> sets, const ReportSettings& settings,
                        std::span<const DiagnosedJob> jobs = {});

}  // namespace collbench

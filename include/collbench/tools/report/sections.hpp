// The parts of a report, as HTML. Each is empty if the runs have nothing for it.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/base/json_field.hpp"
#include "collbench/tools/analysis/compare.hpp"

namespace collbench {

struct ReportRun {
  const RunSet* set;
  std::string label;
  std::optional<RunChanges> changes;  // Since the first run.
  bool is_alone = false;

  // Says which run it is about, where there are several.
  std::string about(std::string_view text) const {
    return is_alone ? std::string(text) : fmt::format("{}: {}", label, text);
  }
};

using ReportRuns = std::span<const ReportRun>;

std::string verdict_section(ReportRuns runs);
std::string findings_section(ReportRuns runs);
std::string changes_section(ReportRuns runs);
std::string size_section(ReportRuns runs);
std::string strategies_section(ReportRuns runs);
std::string spread_section(ReportRuns runs);
std::string ranks_section(ReportRuns runs);
std::string links_section(ReportRuns runs);
std::string steps_section(ReportRuns runs);
std::string layouts_section(ReportRuns runs);
std::string cases_section(ReportRuns runs);
std::string environment_section(ReportRuns runs);
// Takes the JSON of collbench diagnose, and throws InputError if it is damaged.
std::string job_section(const JsonField& job, std::string_view label, std::size_t number);

inline bool is_planned_layout(const CaseRecord& record) {
  return record.metrics["memory_bytes"].has_value();
}

// The names without the parts that all of them have, which go into `shared`.
std::vector<std::string> distinct_parts(const std::vector<std::string>& names, std::string& shared);

}  // namespace collbench

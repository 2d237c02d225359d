#pragma once

#include "collbench/tools/analysis/run_set.hpp"

namespace collbench {

inline constexpr const char* kNotSet = "(none)";

// A version, a variable, the hosts or the like.
struct EnvironmentRow {
  std::string key;
  std::vector<std::string> values;  // For each set. Launches that disagree are joined by " | ".

  // Always false for keys that differ between any two runs, such as the date.
  bool differs() const;
};

std::vector<EnvironmentRow> environment_of(std::span<const RunSet* const> sets);

}  // namespace collbench

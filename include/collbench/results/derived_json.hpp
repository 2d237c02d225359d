// A result file of times that were imported or predicted, and so have no samples.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "collbench/results/metrics.hpp"
#include "collbench/results/result.hpp"

namespace collbench {

inline constexpr const char* kPredictedBackend = "predicted";

struct DerivedCase {
  CaseId id;
  std::string name;  // It can have parts for settings that our programs lack.
  std::size_t repetition = 0;
  std::size_t iterations = 1;
  std::optional<double> time_us;  // A failed case can have one, but gets no row.
  Counters counters;
  std::optional<int> nodes;
  bool checked = false;
  std::optional<Failure> failure;
};

struct DerivedRun {
  RunInfo info;
  std::vector<DerivedCase> cases;
  std::string ended_by;
};

std::string derived_json(const DerivedRun& run);

}  // namespace collbench

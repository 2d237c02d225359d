// Where the time of a training step goes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "collbench/results/result.hpp"

namespace collbench {

// Some of a step's collectives.
struct StepShare {
  StepPhase phase;
  const Operation* call = nullptr;  // Null for a whole phase.
  std::uint64_t collectives = 0;
  std::uint64_t bytes = 0;
  double bus_bytes = 0;
  double time_us = 0;  // With the copies.
  double copy_us = 0;

  // Nothing on one rank.
  std::optional<double> bus_bandwidth() const;
};

// Bytes times each collective's bus factor.
double bus_bytes_of(const TrainingStep& step, int ranks);

// Of a measured step: in the step's order, and from the longest to the shortest.
std::vector<StepShare> phases_of(const CaseResult& result);
std::vector<StepShare> shares_by_size(const CaseResult& result);

// Indented lines; none unless it is a measured step.
std::string breakdown_text(const CaseResult& result);

}  // namespace collbench

#pragma once

#include <span>
#include <vector>

#include "collbench/core/measure/runner.hpp"

namespace collbench {

struct SearchOutcome {
  Search search;
  std::vector<const Case*> finalists;  // To be measured afresh, with the references.
  std::vector<CaseRecord> failed;      // Those with wrong data, or all if none fits in memory.
};

// Collective. Races the ways to launch one workload.
SearchOutcome search_among(Runner& runner, std::span<const Case* const> cases,
                           const Schedule& schedule);

}  // namespace collbench

#pragma once

#include <string>
#include <vector>

#include "collbench/core/plan/backend.hpp"
#include "collbench/results/result.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench {

// Collective. Describes each case's memory, and the plan of the rank that needs the most. Only
// rank 0 gets the text.
std::string dry_run_text(const std::vector<Case>& cases, const RunInfo& info,
                         const Backend& backend, const Group& group);

}  // namespace collbench

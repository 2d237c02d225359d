#pragma once

#include <span>
#include <vector>

#include "collbench/results/result.hpp"

namespace collbench {

// What a case's own samples say against it: `unconverged` and `drift`.
std::vector<Warning> warnings_about(const CaseResult& result);

// One for each kind, with the number of cases and the first of them.
std::vector<Warning> summarize_warnings(std::span<const CaseResult> results);

}  // namespace collbench

#pragma once

#include <span>
#include <string>

#include "collbench/results/result.hpp"

namespace collbench {

// The ranking of a comparison's results, and after a search the advice. Empty if there is neither.
std::string comparison_text(std::span<const CaseResult> results, const Comparison& comparison);

}  // namespace collbench

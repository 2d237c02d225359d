#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "collbench/core/measure/runner.hpp"

namespace collbench {

// More than a plain comparison has, so that two odd rounds cannot hide a gain.
inline constexpr std::uint64_t kConfirmationRounds = 12;

struct SearchOutcome {
  Search search;
  std::vector<const Case*> finalists;  // To be measured afresh, with the references.
  std::vector<CaseResult> failed;      // Those with wrong data, or all if none fits in memory.
};

// Collective. Times the candidates in rounds of growing length, and drops the slower ones after
// each. Its samples choose a favourite, and so would flatter it: none is reported as a result.
SearchOutcome search_among(Runner& runner, std::span<const Case* const> cases,
                           const Schedule& schedule);

// How long a candidate took in the rounds so far, for choosing between those with equally many.
double search_score(std::span<const double> round_median_us);

// Which of the scores go on to the next round, best first.
std::vector<std::size_t> survivors_of(std::span<const double> scores, std::size_t round);

}  // namespace collbench

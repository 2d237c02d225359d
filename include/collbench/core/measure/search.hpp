#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "collbench/core/measure/runner.hpp"

namespace collbench {

// More rounds than a plain comparison has, so that two outliers cannot hide a gain.
inline constexpr std::uint64_t kConfirmationRounds = 12;

struct SearchOutcome {
  Search search;
  std::vector<const Case*> finalists;  // To be measured afresh, with the references.
  std::vector<CaseRecord> failed;      // Those with wrong data, or all if none fits in memory.
};

// Collective. Times the candidates in rounds of growing length, and drops the slower ones after
// each. These samples are not reported, since those that select a winner are biased in its favour.
SearchOutcome search_among(Runner& runner, std::span<const Case* const> cases,
                           const Schedule& schedule);

// A candidate's time over the rounds so far. Only scores of equally many rounds are comparable.
double search_score(std::span<const double> round_median_us);

// Which of the scores go on to the next round, best first.
std::vector<std::size_t> survivors_of(std::span<const double> scores, std::size_t round);

}  // namespace collbench

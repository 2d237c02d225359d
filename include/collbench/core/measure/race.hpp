// Finds the fastest of many candidates. It times them in rounds of growing length, and drops the
// slower ones after each. Its samples are not reported, since those that select a winner are biased
// in its favour.
#pragma once

#include <span>
#include <vector>

#include "collbench/core/measure/runner.hpp"

namespace collbench {

struct WeightedCandidate {
  Candidate* candidate;
  double weight = 1;
  // A block's candidates are compared with each other, and so take their turns together. A change
  // in the machine's speed then falls between few of them.
  std::size_t block = 0;
};

// Its time is the weighted sum of its candidates' times.
using Entry = std::vector<WeightedCandidate>;

struct Field {
  std::vector<Entry> entries;
  std::size_t pace = 1;  // How many times as fast as usual it is cut.
};

// Collective. Leaves each field its winner, or nothing if none of its entries ran. A candidate may
// be in several fields.
void race(Runner& runner, std::span<Field> fields, const Schedule& schedule);

// A candidate's time over the rounds so far. Only scores of equally many rounds are comparable.
double search_score(std::span<const double> round_median_us);

// Which of the scores go on to the next round, best first.
std::vector<std::size_t> survivors_of(std::span<const double> scores, std::size_t round);

}  // namespace collbench

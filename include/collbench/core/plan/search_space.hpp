#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "collbench/core/workload/strategy.hpp"
#include "collbench/core/workload/workload.hpp"

namespace collbench {

// The values to combine. If a list of limits is empty, they are chosen to suit the workload.
struct SearchSpace {
  std::vector<Strategy> strategies;
  std::vector<std::uint64_t> bucket_bytes;
  std::vector<std::uint64_t> pack_below;
  std::vector<std::size_t> lanes;
  std::vector<bool> recorded;
};

std::vector<Strategy> combinations_of(const SearchSpace& space);

// An upper bound on the size of both combinations_of and candidates_of.
std::size_t most_ways_to_launch(SearchSpace space);

// The combinations worth timing: of those that would make the same plan, only the first.
// Bucket sizes are compared only with each other, since some frameworks offer no other choice.
std::vector<Strategy> candidates_of(SearchSpace space, const Workload& workload, int ranks);

// The same for the fusible runs of a trace. The first is `each`, against which a gain is measured.
std::vector<Strategy> candidates_for_runs(SearchSpace space, const std::vector<Workload>& runs,
                                          int ranks);

}  // namespace collbench

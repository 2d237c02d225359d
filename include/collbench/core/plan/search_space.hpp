#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "collbench/core/workload/strategy.hpp"
#include "collbench/core/workload/workload.hpp"

namespace collbench {

// The values to combine. An empty list of limits stands for those that suit the workload.
struct SearchSpace {
  std::vector<Strategy> strategies;
  std::vector<std::uint64_t> bucket_bytes;
  std::vector<std::uint64_t> pack_below;
  std::vector<std::size_t> lanes;
  std::vector<bool> recorded;
};

// Every combination.
std::vector<Strategy> combinations_of(const SearchSpace& space);

// No fewer than either function gives.
std::size_t most_ways_to_launch(SearchSpace space);

// The combinations worth timing: of those that would make the same plan, only the first.
// Bucket sizes are compared only with each other, since some frameworks offer no other choice.
std::vector<Strategy> candidates_of(SearchSpace space, const Workload& workload, int ranks);

}  // namespace collbench

#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace collbench {

using Pairs = std::vector<std::pair<std::size_t, std::size_t>>;

// Every pair of `count` places in both orders, in the fewest rounds in which no place is in two
// pairs: twice count - 1, or twice count if that is odd.
std::vector<Pairs> rounds_of_pairs(std::size_t count);

}  // namespace collbench

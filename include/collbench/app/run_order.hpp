#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "collbench/app/options.hpp"

namespace collbench {

// Comparisons that are measured in turn, again and again.
struct Cycle {
  std::vector<std::size_t> comparisons;
  std::uint64_t times = 1;  // 0 for no end.
};

// Each repetition of each of the cases' comparisons. Every rank must give the same seed.
std::vector<Cycle> run_order(const std::vector<Case>& cases, const Options& options,
                             std::uint32_t seed);

}  // namespace collbench

#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace collbench {

// The processors that a rank may run on, in order.
using CoreSet = std::vector<int>;

CoreSet own_cores();

// How one rank stands among those of its machine.
struct CoreUse {
  std::size_t cores = 0;
  std::size_t ranks = 0;  // Those that can run nowhere else, itself among them.
  bool unbound = false;

  bool is_crowded() const { return ranks > cores; }
};

// `machine` has the set of each rank there, and `online` is its number of processors.
CoreUse core_use(const CoreSet& own, std::span<const CoreSet> machine, std::size_t online);

}  // namespace collbench

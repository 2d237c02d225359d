#include "collbench/core/workload/pairing.hpp"

namespace collbench {

// The circle method of round-robin tournaments: one place stays, and the others turn past it.
std::vector<Pairs> rounds_of_pairs(std::size_t count) {
  if (count < 2) {
    return {};
  }
  const std::size_t turning = count - 1 + count % 2;
  std::vector<Pairs> rounds(2 * turning);
  for (std::size_t turn = 0; turn < turning; ++turn) {
    const auto meet = [&](std::size_t one, std::size_t other) {
      rounds[2 * turn].emplace_back(one, other);
      rounds[2 * turn + 1].emplace_back(other, one);
    };
    if (turning < count) {
      meet(turn, turning);
    }
    for (std::size_t step = 1; step <= turning / 2; ++step) {
      meet((turn + step) % turning, (turn + turning - step) % turning);
    }
  }
  return rounds;
}

}  // namespace collbench

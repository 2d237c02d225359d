#pragma once

#include <cstdint>
#include <string>

#include "collbench/core/plan/backend.hpp"
#include "collbench/results/result.hpp"
#include "collbench/runtime/ranks/world.hpp"

namespace collbench {

struct MemoryNeed {
  std::uint64_t buffers = 0;
  std::uint64_t scratch = 0;  // Left free for the library.
};

// What a rank needs of the pool in which it has the least to spare.
struct MemoryShare {
  Shortage bytes;
  std::string basis;  // Where the two figures come from.

  bool fits() const { return bytes.needed <= bytes.available; }
};

// Collective. Ranks that draw on one pool divide it in proportion to their needs, so either all of
// them fit or none does.
MemoryShare share_memory(const World& world, const Backend& backend, MemoryNeed need);

// Collective. The smallest share of memory that any rank gets, if all need the same amount.
std::uint64_t free_for_each_rank(const World& world, const Backend& backend);

}  // namespace collbench

#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace collbench {

enum class CollectiveId : std::uint8_t { allgather, allreduce };

// A rank's place among those that take part.
struct Member {
  int rank = 0;
  int ranks = 1;
};

// One tensor on one rank. All figures are in units of the tensor's size.
struct Extents {
  std::uint64_t input = 1;
  std::uint64_t output = 1;
  std::uint64_t input_offset = 0;  // Where the input lies within the output when run in place.
  std::uint64_t message = 1;       // What counts towards `bytes`; the same on every rank.
};

inline constexpr int kEveryRank = -1;

// All that the planner, the validator and the reports know about a collective.
struct Collective {
  CollectiveId id;
  std::string_view name;
  bool reduces;
  Extents (*extents)(Member member);
  // The rank whose input arrives in this block of the output, or kEveryRank for their reduction.
  int (*source)(Member member, std::uint64_t block);
  double (*bus_factor)(int ranks);
};

std::span<const Collective> collectives();
const Collective& describe(CollectiveId id);

}  // namespace collbench

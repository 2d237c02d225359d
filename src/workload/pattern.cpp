#include "collbench/workload/pattern.hpp"

#include <algorithm>
#include <bit>

namespace collbench {
namespace {

std::uint32_t make_key(PatternSeed seed, std::uint64_t rank) {
  std::uint64_t state = 0;
  for (const std::uint64_t part : {seed.launch, seed.tensor, rank}) {
    state = (state + part + 1) * 0xBF58476D1CE4E5B9U;
    state = (state ^ (state >> 29U)) * 0x94D049BB133111EBU;
    state ^= state >> 32U;
  }
  return static_cast<std::uint32_t>(state);
}

}  // namespace

Pattern poison_pattern(DType dtype) {
  return {.kind = PatternKind::poison, .dtype = dtype};
}

Pattern copy_pattern(DType dtype, PatternSeed seed, int rank) {
  return {.kind = PatternKind::copy,
          .dtype = dtype,
          .key = make_key(seed, static_cast<std::uint64_t>(rank))};
}

Pattern sum_pattern(DType dtype, PatternSeed seed, int ranks) {
  // Half of the exact range goes to the bases and half to the bonus.
  const std::uint32_t half_range = 1U << info(dtype).fraction_bits;
  const std::uint32_t contributors = std::min(static_cast<std::uint32_t>(ranks), half_range);
  return {.kind = PatternKind::sum,
          .dtype = dtype,
          .key = make_key(seed, 0),
          .ranks = static_cast<std::uint32_t>(ranks),
          .contributors = contributors,
          .base_mask = std::bit_floor(half_range / contributors) - 1,
          .bonus_mask = half_range - 1};
}

Pattern addend_pattern(DType dtype, PatternSeed seed, int rank, int ranks) {
  Pattern pattern = sum_pattern(dtype, seed, ranks);
  pattern.kind = PatternKind::addend;
  pattern.rank = static_cast<std::uint32_t>(rank);
  return pattern;
}

}  // namespace collbench

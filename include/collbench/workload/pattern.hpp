#pragma once

// The test data. Any element can be computed alone, in O(1), on the host or in a kernel, so no
// copy of the expected values is ever stored. CUDA sources include this header: C++17 only.

#include <cstdint>
#include <cstring>

#include "collbench/workload/dtype.hpp"

#ifdef __CUDACC__
#define COLLBENCH_HOST_DEVICE __host__ __device__
#else
#define COLLBENCH_HOST_DEVICE
#endif

namespace collbench {

enum class PatternKind : std::uint8_t {
  poison,  // All bits set: a NaN, which no other pattern holds.
  copy,    // Finite values for data that is only moved.
  addend,  // One rank's share of a sum.
  sum,     // What the addends of all ranks come to.
};

// Sums are small whole numbers. For each element, `contributors` consecutive ranks give `base`,
// the first of them gives `bonus` as well, and the others give zero. The total is at most the
// type's last consecutive integer, so every partial sum is exact in whatever order it is taken.
struct Pattern {
  PatternKind kind = PatternKind::poison;
  DType dtype = DType::float16;
  std::uint32_t key = 0;
  std::uint32_t rank = 0;
  std::uint32_t ranks = 1;
  std::uint32_t contributors = 1;
  std::uint32_t base_mask = 0;
  std::uint32_t bonus_mask = 0;
};

// What sets one tensor's data apart from another's, and one launch's from the last.
struct PatternSeed {
  std::uint64_t launch = 0;
  std::uint64_t tensor = 0;
};

Pattern poison_pattern(DType dtype);
Pattern copy_pattern(DType dtype, PatternSeed seed, int rank);
Pattern addend_pattern(DType dtype, PatternSeed seed, int rank, int ranks);
Pattern sum_pattern(DType dtype, PatternSeed seed, int ranks);

// Folds an index to 32 bits, which vectorise well. Consecutive indices have consecutive positions
// except across a multiple of 2^32, where the data would otherwise repeat.
COLLBENCH_HOST_DEVICE inline std::uint32_t pattern_position(std::uint64_t index) {
  return static_cast<std::uint32_t>(index) + static_cast<std::uint32_t>(index >> 32U) * 0x632BE5ABU;
}

namespace pattern_detail {

COLLBENCH_HOST_DEVICE inline std::uint32_t scramble(std::uint32_t value) {
  value *= 0x9E3779B1U;
  value = (value ^ (value >> 15U)) * 0x85EBCA6BU;
  return value ^ (value >> 13U);
}

// The value must be exact in the type.
COLLBENCH_HOST_DEVICE inline std::uint32_t encode_whole(DType dtype, std::uint32_t value) {
  const auto single = static_cast<float>(static_cast<std::int32_t>(value));
  std::uint32_t bits = 0;
  memcpy(&bits, &single, sizeof bits);
  constexpr std::uint32_t kHalfRebias = (127U - 15U) << 10U;
  switch (dtype) {
    case DType::float16:
      return (bits >> 13U) - (value == 0 ? 0 : kHalfRebias);
    case DType::bfloat16:
      return bits >> 16U;
    case DType::float32:
      break;
  }
  return bits;
}

}  // namespace pattern_detail

// The bits of one element.
COLLBENCH_HOST_DEVICE inline std::uint32_t pattern_bits(const Pattern& pattern,
                                                        std::uint32_t position) {
  const std::uint32_t unused_bits = pattern.dtype == DType::float32 ? 0 : 16;
  if (pattern.kind == PatternKind::poison) {
    return 0xFFFFFFFFU >> unused_bits;
  }
  const std::uint32_t hash = pattern_detail::scramble(pattern.key + position);
  if (pattern.kind == PatternKind::copy) {
    constexpr std::uint32_t kTopExponentBit = 0x40000000U;
    return (hash & ~kTopExponentBit) >> unused_bits;
  }
  const std::uint32_t base = 1 + ((hash >> 10U) & pattern.base_mask);
  const std::uint32_t bonus = 1 + (hash & pattern.bonus_mask);
  if (pattern.kind == PatternKind::sum) {
    return pattern_detail::encode_whole(pattern.dtype, pattern.contributors * base + bonus);
  }
  const auto first = static_cast<std::uint32_t>((std::uint64_t{hash} * pattern.ranks) >> 32U);
  const std::uint32_t place = pattern.rank - first + (pattern.rank < first ? pattern.ranks : 0);
  return pattern_detail::encode_whole(
      pattern.dtype, (place < pattern.contributors ? base : 0) + (place == 0 ? bonus : 0));
}

}  // namespace collbench

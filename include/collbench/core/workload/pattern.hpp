#pragma once

// The test data. Any element can be computed alone, in O(1), on the host or in a kernel, so no
// copy of the expected values is ever stored. CUDA sources include this header: C++17 only.

#include <cstdint>
#include <cstring>

#include "collbench/core/workload/dtype.hpp"
#include "collbench/core/workload/reduction.hpp"

#ifdef __CUDACC__
#define COLLBENCH_HOST_DEVICE __host__ __device__
#else
#define COLLBENCH_HOST_DEVICE
#endif

namespace collbench {

// The operands of a reduction are small whole numbers, chosen so that every partial result is exact
// in whatever order it is taken. Each element picks a rank to go first; `contributors` counts from
// it.
enum class PatternKind : std::uint8_t {
  poison,   // All bits set, which no other pattern holds. In floating point it is a NaN.
  copy,     // Finite values for data that is only moved.
  sum,      // The contributors give `base`, the first a bonus as well, and the others zero.
  pair,     // Two ranks give the same power of two: any factor on it and on the total stays exact.
  product,  // The contributors give 2, the first times a bonus, and the others 1; all times `sign`.
  extreme,  // The first has the winning value, and the others a worse one.
};

// How a whole number becomes an element.
struct Encoding {
  std::uint32_t bytes = 2;
  bool is_float = true;
  std::uint32_t dropped_bits = 0;  // Of a float's fraction, for the narrower types.
  std::uint32_t divisor = 1;       // For integers.
  std::int64_t step = 1;           // For integers.
  double scale = 1;  // For floats. It also moves a float's exponent to the type's bias.
};

struct Pattern {
  PatternKind kind = PatternKind::poison;
  DType dtype = DType::float16;
  bool is_result = false;  // Of the reduction over all ranks, and not this rank's operand.
  std::uint32_t key = 0;
  std::uint32_t rank = 0;
  std::uint32_t ranks = 1;
  std::uint32_t contributors = 1;
  std::uint32_t base_mask = 0;
  std::uint32_t bonus_mask = 0;
  std::int32_t sign = 1;
  std::int32_t offset = 0;
  // For a `copy`: which bits of the hash are kept, and which are always set.
  std::uint64_t kept_bits = ~std::uint64_t{0};
  std::uint64_t set_bits = 0;
  Encoding encoding;
};

// What sets one block's data apart from another's, and one launch's from the last.
struct PatternSeed {
  std::uint64_t launch = 0;
  std::uint64_t tensor = 0;
  std::uint64_t block = 0;
  std::uint64_t group = 0;
};

// The type of the elements, and the one that they travel in. The data is exact in both.
struct PatternTypes {
  PatternTypes(DType both) : stored(both), wire(both) {}
  PatternTypes(DType stored_type, DType wire_type) : stored(stored_type), wire(wire_type) {}

  DType stored;
  DType wire;
};

Pattern poison_pattern(DType dtype);
Pattern copy_pattern(PatternTypes types, PatternSeed seed, int rank);
Pattern operand_pattern(PatternTypes types, Reduction reduction, PatternSeed seed, int rank,
                        int ranks);
Pattern result_pattern(PatternTypes types, Reduction reduction, PatternSeed seed, int ranks);

COLLBENCH_HOST_DEVICE inline std::uint32_t scramble(std::uint32_t value) {
  value *= 0x9E3779B1U;
  value = (value ^ (value >> 15U)) * 0x85EBCA6BU;
  return value ^ (value >> 13U);
}

// Each run of 1024 elements is a window, at a random place, on a short sequence of values. A
// sequence serves 1024 runs. So the host can fill and check at the speed of a copy.
inline constexpr std::uint32_t kRunElements = 1024;
inline constexpr std::uint32_t kWindowStarts = 4096;
inline constexpr std::uint32_t kSequenceValues = kWindowStarts + kRunElements;
inline constexpr std::uint64_t kSequenceElements = std::uint64_t{1024} * kRunElements;

// The position of the first value of an element's sequence.
COLLBENCH_HOST_DEVICE inline std::uint32_t sequence_start(std::uint64_t index) {
  return static_cast<std::uint32_t>(index / kSequenceElements) * kSequenceValues;
}

// Where in that sequence the element's value is.
COLLBENCH_HOST_DEVICE inline std::uint32_t place_in_sequence(const Pattern& pattern,
                                                             std::uint64_t index) {
  const auto run = static_cast<std::uint32_t>(index / kRunElements);
  return scramble(~pattern.key + run) % kWindowStarts +
         static_cast<std::uint32_t>(index % kRunElements);
}

// Maps a hash onto 0 to limit - 1, evenly up to 2^16. A wider product would not vectorise well.
COLLBENCH_HOST_DEVICE inline std::uint32_t pick_below(std::uint32_t limit, std::uint32_t hash) {
  return ((hash >> 16U) * limit) >> 16U;
}

// An element of a reduction's pattern, before it is encoded.
COLLBENCH_HOST_DEVICE inline std::int32_t pattern_number(const Pattern& pattern,
                                                         std::uint32_t position) {
  const std::uint32_t hash = scramble(pattern.key + position);
  const std::uint32_t first = pick_below(pattern.ranks, hash);
  const std::uint32_t place = pattern.rank - first + (pattern.rank < first ? pattern.ranks : 0);
  const bool contributes = place < pattern.contributors;
  const std::uint32_t bonus = 1 + (hash & pattern.bonus_mask);
  std::uint32_t number = 0;
  std::int32_t sign = pattern.sign;
  if (pattern.kind == PatternKind::sum) {
    const std::uint32_t base = 1 + ((hash >> 10U) & pattern.base_mask);
    number = pattern.is_result ? pattern.contributors * base + bonus
                               : (contributes ? base : 0) + (place == 0 ? bonus : 0);
  } else if (pattern.kind == PatternKind::pair) {
    number = (pattern.is_result ? 2U : contributes ? 1U : 0U) << (hash & 7U);
    sign = (hash & 8U) == 0 ? 1 : -1;
  } else if (pattern.kind == PatternKind::product) {
    number = pattern.is_result ? bonus << pattern.contributors
                               : (contributes ? 2 : 1) * (place == 0 ? bonus : 1);
  } else {
    number = pattern.is_result || place == 0 ? bonus : pick_below(bonus, scramble(hash + place));
  }
  return pattern.offset + sign * static_cast<std::int32_t>(number);
}

// The number must be exact in the type. Bits above the element's width are to be dropped.
COLLBENCH_HOST_DEVICE inline std::uint64_t encode(const Encoding& encoding, std::int32_t number) {
  if (!encoding.is_float) {
    const auto bits =
        static_cast<std::uint64_t>(number) * static_cast<std::uint64_t>(encoding.step);
    return encoding.divisor == 1 ? bits : bits / encoding.divisor;
  }
  if (encoding.bytes == sizeof(double)) {
    const double value = number * encoding.scale;
    std::uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
  }
  const float value = static_cast<float>(number) * static_cast<float>(encoding.scale);
  std::uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  constexpr std::uint32_t kSign = 0x80000000U;
  return ((bits & kSign) >> (32 - 8 * encoding.bytes)) | ((bits & ~kSign) >> encoding.dropped_bits);
}

// An element of a `copy` pattern.
COLLBENCH_HOST_DEVICE inline std::uint64_t copied_bits(const Pattern& pattern,
                                                       std::uint32_t position) {
  constexpr std::uint32_t kTopExponentBit = 0x40000000U;
  const std::uint32_t bytes = pattern.encoding.bytes;
  const std::uint32_t hash = scramble(pattern.key + position);
  const std::uint32_t high = hash & ~kTopExponentBit;
  const std::uint64_t bits =
      bytes == 8 ? (std::uint64_t{high} << 32U) | scramble(hash) : high >> (32 - 8 * bytes);
  return (bits & pattern.kept_bits) | pattern.set_bits;
}

// The bits of one element.
COLLBENCH_HOST_DEVICE inline std::uint64_t pattern_bits(const Pattern& pattern,
                                                        std::uint64_t index) {
  const std::uint32_t position = sequence_start(index) + place_in_sequence(pattern, index);
  const std::uint64_t all_bits = ~std::uint64_t{0} >> (64 - 8 * pattern.encoding.bytes);
  if (pattern.kind == PatternKind::poison) {
    return all_bits;
  }
  if (pattern.kind == PatternKind::copy) {
    return copied_bits(pattern, position);
  }
  return encode(pattern.encoding, pattern_number(pattern, position)) & all_bits;
}

}  // namespace collbench

#include "collbench/core/workload/pattern.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace collbench {
namespace {

constexpr int kFloatFractionBits = info(DType::float32).fraction_bits;

std::uint32_t make_key(PatternSeed seed, std::uint64_t rank) {
  std::uint64_t state = 0;
  for (const std::uint64_t part : {seed.launch, seed.tensor, seed.block, seed.group, rank}) {
    state = (state + part + 1) * 0xBF58476D1CE4E5B9U;
    state = (state ^ (state >> 29U)) * 0x94D049BB133111EBU;
    state ^= state >> 32U;
  }
  return static_cast<std::uint32_t>(state);
}

// Whole numbers up to 2 to this power are exact in the type, with room to spare in the integers.
int exact_bits(const DTypeInfo& type) {
  return std::min(kFloatFractionBits + 1,
                  type.is_float() ? type.fraction_bits + 1 : type.bits() - 2);
}

Encoding plain_encoding(const DTypeInfo& type) {
  Encoding encoding{.bytes = type.bytes, .is_float = type.is_float()};
  if (type.is_float() && type.bytes < sizeof(float)) {
    encoding.dropped_bits = static_cast<std::uint32_t>(kFloatFractionBits - type.fraction_bits);
    encoding.scale = std::ldexp(1.0, type.exponent_bias() - info(DType::float32).exponent_bias());
  }
  return encoding;
}

// Stretches the exact range over a quarter of an integer's, and over a double's fraction, so that
// the high bytes of the wide types are tested as well as the low ones.
void stretch(Encoding& encoding, const DTypeInfo& type) {
  if (!type.is_float()) {
    encoding.step = (std::int64_t{1} << (type.bits() - 2 - exact_bits(type))) | 1;
  } else if (type.dtype == DType::float64) {
    encoding.scale = 0x1p28 + 1;
  }
}

// Half of the exact range goes to the bases and half to the bonus.
void make_sum(Pattern& pattern, const DTypeInfo& type) {
  const std::uint32_t half_range = 1U << (exact_bits(type) - 1);
  pattern.kind = PatternKind::sum;
  pattern.contributors = std::min(pattern.ranks, half_range);
  pattern.base_mask = std::bit_floor(half_range / pattern.contributors) - 1;
  pattern.bonus_mask = half_range - 1;
  stretch(pattern.encoding, type);
}

// A factor that is no power of two fills the type's fraction, so only doubling it is exact.
void make_average(Pattern& pattern, const DTypeInfo& type, DType wire) {
  if (!type.is_float() || std::has_single_bit(pattern.ranks)) {
    make_sum(pattern, type);
  } else {
    pattern.kind = PatternKind::pair;
    pattern.contributors = 2;
  }
  if (pattern.is_result && type.is_float()) {
    pattern.encoding.scale *=
        converted_factor(average_factor(wire, static_cast<int>(pattern.ranks)), pattern.dtype);
  } else if (pattern.is_result) {
    pattern.encoding.divisor = pattern.ranks;
  }
}

// Where there is a sign, every operand is negative, so that any one missing turns the result round.
void make_product(Pattern& pattern, const DTypeInfo& type) {
  pattern.kind = PatternKind::product;
  pattern.contributors = std::min(pattern.ranks, type.bytes == 1 ? 4U : 8U);
  pattern.bonus_mask = type.bytes == 1 ? 3 : 127;
  const bool cancels = pattern.is_result && pattern.ranks % 2 == 0;
  pattern.sign = type.numbers == Numbers::unsigned_whole || cancels ? 1 : -1;
}

// Values lie on both sides of the top bit, so that comparing with the wrong signedness shows.
void make_extreme(Pattern& pattern, const DTypeInfo& type, bool largest) {
  const std::int32_t range = 1 << exact_bits(type);
  const bool is_unsigned = type.numbers == Numbers::unsigned_whole;
  const std::int32_t lowest = is_unsigned ? 0 : -range / 2;
  pattern.kind = PatternKind::extreme;
  pattern.bonus_mask = static_cast<std::uint32_t>(range) - 1;
  pattern.sign = largest ? 1 : -1;
  pattern.offset = largest ? lowest : lowest + range;
  stretch(pattern.encoding, type);
  pattern.encoding.step *= is_unsigned ? 3 : 2;
}

const DTypeInfo& coarser_of(PatternTypes types) {
  return info(info(types.wire).fraction_bits < info(types.stored).fraction_bits ? types.wire
                                                                                : types.stored);
}

// Leaves the sign, four exponents that every float has, and the fraction bits that both types have.
void keep_exact_on_wire(Pattern& pattern, PatternTypes types) {
  constexpr std::uint64_t kLowExponentBits = 3;
  const DTypeInfo& type = info(types.stored);
  const int shared = coarser_of(types).fraction_bits;
  pattern.kept_bits = (std::uint64_t{1} << (type.bits() - 1)) |
                      (((std::uint64_t{4} << shared) - 1) << (type.fraction_bits - shared));
  pattern.set_bits = (static_cast<std::uint64_t>(type.exponent_bias()) & ~kLowExponentBits)
                     << type.fraction_bits;
}

Pattern reduction_pattern(Pattern pattern, PatternTypes types, Reduction reduction) {
  const DTypeInfo& type = coarser_of(types);
  pattern.dtype = types.stored;
  pattern.encoding = plain_encoding(info(types.stored));
  switch (reduction) {
    case Reduction::sum:
      make_sum(pattern, type);
      break;
    case Reduction::avg:
      make_average(pattern, type, types.wire);
      break;
    case Reduction::prod:
      make_product(pattern, type);
      break;
    case Reduction::min:
    case Reduction::max:
      make_extreme(pattern, type, reduction == Reduction::max);
      break;
  }
  return pattern;
}

}  // namespace

Pattern poison_pattern(DType dtype) {
  return {.kind = PatternKind::poison, .dtype = dtype, .encoding = {.bytes = info(dtype).bytes}};
}

Pattern copy_pattern(PatternTypes types, PatternSeed seed, int rank) {
  Pattern pattern{.kind = PatternKind::copy,
                  .dtype = types.stored,
                  .key = make_key(seed, static_cast<std::uint64_t>(rank)),
                  .encoding = {.bytes = info(types.stored).bytes}};
  if (types.wire != types.stored) {
    keep_exact_on_wire(pattern, types);
  }
  return pattern;
}

Pattern operand_pattern(PatternTypes types, Reduction reduction, PatternSeed seed, int rank,
                        int ranks) {
  return reduction_pattern({.key = make_key(seed, 0),
                            .rank = static_cast<std::uint32_t>(rank),
                            .ranks = static_cast<std::uint32_t>(ranks)},
                           types, reduction);
}

Pattern result_pattern(PatternTypes types, Reduction reduction, PatternSeed seed, int ranks) {
  return reduction_pattern(
      {.is_result = true, .key = make_key(seed, 0), .ranks = static_cast<std::uint32_t>(ranks)},
      types, reduction);
}

}  // namespace collbench

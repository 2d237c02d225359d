#include "collbench/core/workload/pattern.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "collbench/backends/mpi/host_conversion.hpp"
#include "collbench/backends/mpi/host_data.hpp"
#include "collbench/backends/nccl/kernel_bodies.hpp"
#include "property.hpp"

namespace collbench {
namespace {

// Holds every value of every type.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

Exact value(const Pattern& pattern, std::uint64_t index) {
  const DTypeInfo& type = info(pattern.dtype);
  const std::uint64_t bits = pattern_bits(pattern, index);
  if (type.is_float()) {
    return decode(type.dtype, bits);
  }
  const bool negative = type.numbers == Numbers::signed_whole && (bits >> (type.bits() - 1)) != 0;
  return static_cast<Exact>(bits) - (negative ? std::ldexp(1.0L, type.bits()) : 0);
}

Exact largest(const DTypeInfo& type) {
  if (!type.is_float()) {
    return std::ldexp(1.0L, type.bits() - (type.numbers == Numbers::signed_whole ? 1 : 0)) - 1;
  }
  return type.dtype == DType::float8e4m3
             ? 448
             : std::ldexp(2 - std::ldexp(1.0L, -type.fraction_bits), type.exponent_bias());
}

// The value of the lowest bit that is set.
Exact grain(Exact number) {
  int exponent = 0;
  const auto digits =
      static_cast<std::uint64_t>(std::ldexp(std::frexp(std::abs(number), &exponent), 64));
  return std::ldexp(1.0L, exponent - 64 + std::countr_zero(digits));
}

// Whether the type holds every multiple of `step` up to `most`.
bool holds(const DTypeInfo& type, Exact step, Exact most) {
  return most <= largest(type) &&
         (!type.is_float() ||
          (most <= std::ldexp(step, type.fraction_bits + 1) &&
           step >= std::ldexp(1.0L, 1 - type.exponent_bias() - type.fraction_bits)));
}

// Every partial sum is a multiple of the finest grain, and no larger than all magnitudes together.
Exact sum_in_any_order(const DTypeInfo& type, const std::vector<Exact>& operands, Exact factor) {
  Exact total = 0;
  Exact magnitudes = 0;
  Exact step = INFINITY;
  for (const Exact operand : operands) {
    if (operand * factor != 0) {
      total += operand * factor;
      magnitudes += std::abs(operand * factor);
      step = std::min(step, grain(operand * factor));
    }
  }
  // Two equal operands have only themselves and their double as partial sums.
  const bool is_pair = std::ranges::count(operands, 0) + 2 == std::ssize(operands) &&
                       std::ranges::count(operands, total / factor / 2) == 2;
  EXPECT_TRUE(magnitudes == 0 || holds(type, is_pair ? 2 * step : step, magnitudes));
  return total;
}

// Every partial product divides the whole one.
Exact product_in_any_order(const DTypeInfo& type, const std::vector<Exact>& operands) {
  Exact product = 1;
  for (const Exact operand : operands) {
    EXPECT_TRUE(operand != 0 && operand == std::floor(operand));
    product *= operand;
  }
  EXPECT_TRUE(holds(type, grain(product), std::abs(product)));
  return product;
}

Exact reduce(const DTypeInfo& type, Reduction reduction, const std::vector<Exact>& operands) {
  const auto ranks = static_cast<int>(operands.size());
  if (reduction == Reduction::min || reduction == Reduction::max) {
    return reduction == Reduction::min ? std::ranges::min(operands) : std::ranges::max(operands);
  }
  if (reduction == Reduction::prod) {
    return product_in_any_order(type, operands);
  }
  const Exact sum = sum_in_any_order(type, operands, 1);
  if (reduction == Reduction::sum || !type.is_float()) {
    return reduction == Reduction::sum ? sum : std::floor(sum / ranks);
  }
  // MPI scales the sum, and NCCL the operands.
  return sum_in_any_order(type, operands, average_factor(type.dtype, ranks));
}

TEST(Pattern, EveryReductionIsExactInAnyOrderUpTo65536Ranks) {
  for (const DTypeInfo& type : kDTypes) {
    for (const Reduction reduction : kReductions) {
      for (const int ranks : {1, 2, 3, 5, 8, 129, 1025, 65535, 65536}) {
        SCOPED_TRACE(testing::Message() << type.name << ' ' << name_of(reduction) << ' ' << ranks);
        Pattern operand = operand_pattern(type.dtype, reduction, {5, 9}, 0, ranks);
        std::vector<Exact> operands(static_cast<std::size_t>(ranks));
        for (std::uint64_t index = 0; index < (ranks > 200 ? 3U : 100U); ++index) {
          for (operand.rank = 0; operand.rank < operands.size(); ++operand.rank) {
            operands[operand.rank] = value(operand, index);
          }
          ASSERT_EQ(reduce(type, reduction, operands),
                    value(result_pattern(type.dtype, reduction, {5, 9}, ranks), index));
          ASSERT_FALSE(HasFailure());
        }
      }
    }
  }
}

TEST(Pattern, AnAveragesFactorIsRoundedToItsType) {
  EXPECT_EQ(average_factor(DType::float8e4m3, 3), 0.34375);
  EXPECT_EQ(average_factor(DType::float8e5m2, 3), 0.3125);
  EXPECT_EQ(average_factor(DType::float16, 3), 0x1.554p-2);
  EXPECT_EQ(average_factor(DType::float16, 65536), 0x1p-16);
  EXPECT_EQ(average_factor(DType::float8e4m3, 1023), 0x1p-9);
  EXPECT_EQ(average_factor(DType::float8e4m3, 1024), 0);
}

// The share of 4096 elements on which two patterns agree.
double agreement(const Pattern& left, const Pattern& right, std::uint64_t shift = 0) {
  int same = 0;
  for (std::uint64_t index = 0; index < 4096; ++index) {
    same += pattern_bits(left, index) == pattern_bits(right, index + shift) ? 1 : 0;
  }
  return same / 4096.0;
}

TEST(Pattern, CopiesDependOnAllOfTheSeedAndOnRankAndIndex) {
  for (const DTypeInfo& type : kDTypes) {
    const Pattern copy = copy_pattern(type.dtype, {}, 1);
    for (const PatternSeed other : {PatternSeed{1}, {0, 1}, {0, 0, 1}, {0, 0, 0, 1}}) {
      EXPECT_LT(agreement(copy, copy_pattern(type.dtype, other, 1)), 0.02);
    }
    EXPECT_LT(agreement(copy, copy_pattern(type.dtype, {}, 2)), 0.02);
    for (const int power : {0, 8, 16, 31, 32}) {
      EXPECT_LT(agreement(copy, copy, std::uint64_t{1} << power), 0.02);
    }
  }
}

// Or stale data, a shift, the wrong reduction or one that did nothing would pass.
TEST(Pattern, AResultOnThreeRanksDiffersFromItsNeighbours) {
  for (const DTypeInfo& type : kDTypes) {
    for (const Reduction reduction : kReductions) {
      SCOPED_TRACE(testing::Message() << type.name << ' ' << name_of(reduction));
      const Pattern result = result_pattern(type.dtype, reduction, {1}, 3);
      EXPECT_LT(agreement(result, result_pattern(type.dtype, reduction, {2}, 3)), 0.3);
      EXPECT_LT(agreement(result, result, 1), 0.3);
      EXPECT_EQ(agreement(result, poison_pattern(type.dtype)), 0);
      for (int rank = 0; rank < 3; ++rank) {
        EXPECT_LT(agreement(result, operand_pattern(type.dtype, reduction, {1}, rank, 3)), 0.4);
      }
    }
  }
}

TEST(Pattern, OnlyPoisonIsNotFinite) {
  for (const DTypeInfo& type : kDTypes) {
    EXPECT_EQ(std::isnan(value(poison_pattern(type.dtype), 0)), type.is_float());
    const Pattern copy = copy_pattern(type.dtype, {3, 4}, 5);
    EXPECT_EQ(agreement(copy, poison_pattern(type.dtype)), 0);
    for (std::uint64_t index = 0; index < 100'000; ++index) {
      ASSERT_TRUE(std::isfinite(value(copy, index)));
    }
  }
}

// Or the wire's rounding would read as wrong data.
TEST(Pattern, DataIsExactInTheWireTypeToo) {
  for (const DTypeInfo& stored : kDTypes) {
    for (const DTypeInfo& wire : kDTypes) {
      if (!stored.is_float() || !wire.is_float() || stored.dtype == wire.dtype) {
        continue;
      }
      SCOPED_TRACE(testing::Message() << stored.name << ' ' << wire.name);
      const PatternTypes types{stored.dtype, wire.dtype};
      std::vector patterns{copy_pattern(types, {1}, 0)};
      EXPECT_LT(agreement(patterns[0], patterns[0], 1), 0.1);
      for (const Reduction reduction : kReductions) {
        patterns.push_back(operand_pattern(types, reduction, {1}, 0, 3));
        patterns.push_back(result_pattern(types, reduction, {1}, 3));
      }
      for (const Pattern& pattern : patterns) {
        constexpr std::size_t kCount = 2000;
        std::vector<std::byte> data(kCount * stored.bytes);
        std::vector<std::byte> sent(kCount * wire.bytes);
        fill_on_host(data.data(), kCount, pattern);
        convert_floats(stored.dtype, data.data(), wire.dtype, sent.data(), kCount);
        convert_floats(wire.dtype, sent.data(), stored.dtype, data.data(), kCount);
        EXPECT_EQ(check_on_host(data.data(), kCount, pattern).wrong, 0);
      }
    }
  }
}

// A collective that misplaces whole chunks must not land on equal data.
TEST(Pattern, NoShiftByWholeRunsRepeatsTheData) {
  const Pattern copy = copy_pattern(DType::float16, {7}, 0);
  for (std::uint64_t runs = 1; runs <= 2048; ++runs) {
    ASSERT_LT(agreement(copy, copy, runs * kRunElements), 0.3) << runs;
  }
}

RC_GTEST_PROP(Pattern, HostLoopsAndKernelBodiesAgreeAndFindAFlippedBit, ()) {
  const DTypeInfo type = kDTypes.at(any_in<std::size_t>(0, kDTypes.size() - 1));
  const Reduction reduction = kReductions.at(any_in<std::size_t>(0, kReductions.size() - 1));
  const PatternSeed seed{any_in<std::uint64_t>(0, 99), 3};
  const int ranks = any_in(2, 4);
  const Pattern pattern =
      std::array{copy_pattern(type.dtype, seed, 1),
                 result_pattern(type.dtype, reduction, seed, ranks),
                 operand_pattern(type.dtype, reduction, seed, 1, ranks), poison_pattern(type.dtype)}
          .at(any_in<std::size_t>(0, 3));
  const auto count = any_in<std::uint32_t>(1, 9000);
  std::vector<std::byte> data(std::size_t{count} * type.bytes);
  const Piece piece{data.data(), 0, count, pattern};

  fill_on_host(data.data(), count, pattern);
  RC_ASSERT(check_piece(piece, 0, 0, 1).wrong == 0U);
  RC_ASSERT(check_on_host(data.data(), count, pattern).wrong == 0U);

  const auto byte = any_in<std::size_t>(0, data.size() - 1);
  data[byte] ^= std::byte{1} << any_in(0, 7);
  const CheckResult found = check_on_host(data.data(), count, pattern);
  RC_ASSERT(found.wrong == 1U);
  RC_ASSERT(found.first->index == byte / type.bytes);
  RC_ASSERT(check_piece(piece, 0, 0, 1).first == byte / type.bytes);
}

}  // namespace
}  // namespace collbench

#include "collbench/workload/pattern.hpp"

#include <cmath>

#include "collbench/mpi/host_data.hpp"
#include "collbench/nccl/kernel_bodies.hpp"
#include "property.hpp"

namespace collbench {
namespace {

double value(const Pattern& pattern, std::uint64_t index) {
  return decode(pattern.dtype, pattern_bits(pattern, pattern_position(index)));
}

// The share of 4096 elements on which two patterns agree.
double agreement(const Pattern& left, const Pattern& right, std::uint64_t shift = 0) {
  int same = 0;
  for (std::uint64_t index = 0; index < 4096; ++index) {
    same += value(left, index) == value(right, index + shift) ? 1 : 0;
  }
  return same / 4096.0;
}

// Non-negative whole addends with a total within the exact range are exact in any order.
TEST(Pattern, SumsAreExactAtAnyRankCount) {
  for (const DTypeInfo& type : kDTypes) {
    for (const int ranks : {1, 2, 3, 7, 128, 129, 1025, 65536}) {
      for (std::uint64_t index = 0; index < (ranks > 200 ? 8U : 500U); ++index) {
        double total = 0;
        for (int rank = 0; rank < ranks; ++rank) {
          const double addend = value(addend_pattern(type.dtype, {5, 9}, rank, ranks), index);
          ASSERT_TRUE(addend >= 0 && addend == std::floor(addend));
          ASSERT_TRUE(addend > 0 || ranks > 128) << "a dropped rank would go unseen";
          total += addend;
        }
        ASSERT_EQ(total, value(sum_pattern(type.dtype, {5, 9}, ranks), index));
        ASSERT_LE(total, std::ldexp(2.0, type.fraction_bits));
      }
    }
  }
}

TEST(Pattern, DependsOnTensorRankIndexAndSeed) {
  for (const DTypeInfo& type : kDTypes) {
    const Pattern copy = copy_pattern(type.dtype, {1, 1}, 1);
    EXPECT_LT(agreement(copy, copy_pattern(type.dtype, {2, 1}, 1)), 0.01);
    EXPECT_LT(agreement(copy, copy_pattern(type.dtype, {1, 2}, 1)), 0.01);
    EXPECT_LT(agreement(copy, copy_pattern(type.dtype, {1, 1}, 2)), 0.01);
    const Pattern sum = sum_pattern(type.dtype, {1, 1}, 2);
    EXPECT_LT(agreement(sum, sum_pattern(type.dtype, {2, 1}, 2)), 0.02);
    EXPECT_LT(agreement(sum, sum_pattern(type.dtype, {1, 2}, 2)), 0.02);
    EXPECT_EQ(agreement(addend_pattern(type.dtype, {1, 1}, 0, 2),
                        addend_pattern(type.dtype, {1, 1}, 1, 2)),
              0);
    for (const int power : {0, 8, 16, 31, 32}) {
      EXPECT_LT(agreement(copy, copy, std::uint64_t{1} << power), 0.01);
      EXPECT_LT(agreement(sum, sum, std::uint64_t{1} << power), 0.02);
    }
  }
}

TEST(Pattern, OnlyPoisonIsNotFinite) {
  for (const DTypeInfo& type : kDTypes) {
    EXPECT_TRUE(std::isnan(value(poison_pattern(type.dtype), 0)));
    for (std::uint64_t index = 0; index < 100'000; ++index) {
      ASSERT_TRUE(std::isfinite(value(copy_pattern(type.dtype, {3, 4}, 5), index)));
    }
  }
}

RC_GTEST_PROP(Pattern, HostLoopsAndKernelBodiesAgreeAndFindAFlippedBit, ()) {
  const DTypeInfo type = kDTypes.at(any_in<std::size_t>(0, kDTypes.size() - 1));
  const PatternSeed seed{any_in<std::uint64_t>(0, 99), 3};
  const Pattern pattern =
      std::array{copy_pattern(type.dtype, seed, 1), sum_pattern(type.dtype, seed, 3),
                 addend_pattern(type.dtype, seed, 1, 3), poison_pattern(type.dtype)}
          .at(any_in<std::size_t>(0, 3));
  const auto count = any_in<std::uint32_t>(1, 9000);
  std::vector<std::byte> data(std::size_t{count} * type.bytes);
  const Piece piece{data.data(), 0, count, type.bytes, pattern};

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

#include "collbench/mpi/sum_kernels.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>

#include "collbench/workload/dtype.hpp"

namespace collbench {
namespace {

// Rounds in double precision, with none of the kernels' bit tricks.
double rounded_sum(DType dtype, double left, double right) {
  const double sum = left + right;
  if (!std::isfinite(sum) || sum == 0) {
    return sum;
  }
  const int top_exponent = dtype == DType::float16 ? 15 : 127;
  const int exponent = std::max(std::ilogb(sum), 1 - top_exponent);
  const double step = std::ldexp(1.0, exponent - info(dtype).fraction_bits);
  const double rounded = std::nearbyint(sum / step) * step;
  return std::ilogb(rounded) > top_exponent ? std::copysign(INFINITY, sum) : rounded;
}

void expect_right_sums(SumKernel kernel, DType dtype, const std::vector<std::uint16_t>& left,
                       const std::vector<std::uint16_t>& right) {
  std::vector<std::uint16_t> sums = right;
  kernel(left.data(), sums.data(), sums.size());
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const double expected = rounded_sum(dtype, decode(dtype, left[i]), decode(dtype, right[i]));
    const double actual = decode(dtype, sums[i]);
    ASSERT_TRUE(std::isnan(expected)
                    ? std::isnan(actual)
                    : actual == expected && std::signbit(actual) == std::signbit(expected))
        << std::hex << left[i] << " + " << right[i] << " gave " << sums[i];
  }
}

TEST(SumKernels, EveryValueAddsUpRightOnEveryInstructionSet) {
  std::vector<std::uint16_t> every(65536);
  std::iota(every.begin(), every.end(), 0);
  std::mt19937 random(1);
  std::vector<std::vector<std::uint16_t>> partners(5, every);
  for (std::size_t i = 0; i < every.size(); ++i) {
    partners[1][i] = static_cast<std::uint16_t>(i ^ 0x8000U);
    partners[2][i] = static_cast<std::uint16_t>(i + 1);
    partners[3][i] = static_cast<std::uint16_t>(i + random() % 4096);
    partners[4][i] = static_cast<std::uint16_t>(random());
  }
  for (const SumKernels& kernels : available_sum_kernels()) {
    SCOPED_TRACE(kernels.instructions);
    for (const auto& partner : partners) {
      expect_right_sums(kernels.float16, DType::float16, every, partner);
      expect_right_sums(kernels.bfloat16, DType::bfloat16, every, partner);
    }
  }
}

TEST(SumKernels, TouchExactlyTheGivenElementsAtAnyAlignment) {
  constexpr std::uint16_t kTwo = 0x4000;  // In both types.
  for (const SumKernels& kernels : available_sum_kernels()) {
    for (std::size_t count = 0; count < 70; ++count) {
      const std::vector<std::uint16_t> in(count + 2, kTwo);
      for (const auto& type :
           {std::pair{kernels.float16, 0x4400}, std::pair{kernels.bfloat16, 0x4080}}) {
        std::vector<std::uint16_t> inout = in;
        type.first(in.data() + 1, inout.data() + 1, count);
        std::vector<std::uint16_t> expected(count + 2, static_cast<std::uint16_t>(type.second));
        expected.front() = expected.back() = kTwo;
        ASSERT_EQ(inout, expected) << kernels.instructions;
      }
    }
  }
}

}  // namespace
}  // namespace collbench

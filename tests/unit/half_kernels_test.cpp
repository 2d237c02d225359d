#include "collbench/backends/mpi/half_kernels.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "collbench/backends/mpi/host_arithmetic.hpp"
#include "collbench/core/workload/dtype.hpp"

namespace collbench {
namespace {

// Rounds in double precision, with none of the kernels' bit tricks.
double rounded(DType dtype, double exact) {
  if (!std::isfinite(exact) || exact == 0) {
    return exact;
  }
  const int bias = info(dtype).exponent_bias();
  const double step =
      std::ldexp(1.0, std::max(std::ilogb(exact), 1 - bias) - info(dtype).fraction_bits);
  const double nearest = std::nearbyint(exact / step) * step;
  return std::ilogb(nearest) > bias && !is_float8(dtype) ? std::copysign(INFINITY, exact) : nearest;
}

void expect_right_sums(SumKernel kernel, DType dtype, const std::vector<std::uint16_t>& left,
                       const std::vector<std::uint16_t>& right) {
  std::vector<std::uint16_t> sums = right;
  kernel(left.data(), sums.data(), sums.size());
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const double expected = rounded(dtype, decode(dtype, left[i]) + decode(dtype, right[i]));
    const double actual = decode(dtype, sums[i]);
    ASSERT_TRUE(std::isnan(expected)
                    ? std::isnan(actual)
                    : actual == expected && std::signbit(actual) == std::signbit(expected))
        << std::hex << left[i] << " + " << right[i] << " gave " << sums[i];
  }
}

TEST(HalfKernels, EveryValueAddsUpRightOnEveryInstructionSet) {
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
  for (const HalfKernels& kernels : available_half_kernels()) {
    SCOPED_TRACE(kernels.instructions);
    for (const auto& partner : partners) {
      expect_right_sums(kernels.float16, DType::float16, every, partner);
      expect_right_sums(kernels.bfloat16, DType::bfloat16, every, partner);
    }
  }
}

TEST(HalfKernels, EveryFloat16ScalesRightOnEveryInstructionSet) {
  const double third = average_factor(DType::float16, 3);
  for (const HalfKernels& kernels : available_half_kernels()) {
    std::vector<std::uint16_t> sums(0x7C01);
    std::iota(sums.begin(), sums.end(), 0);
    kernels.scale_float16(sums.data(), sums.size(), static_cast<float>(third));
    for (std::size_t bits = 0; bits < sums.size(); ++bits) {
      ASSERT_EQ(decode(DType::float16, sums[bits]),
                rounded(DType::float16, decode(DType::float16, bits) * third));
    }
  }
}

// Timed repeats in place run far beyond the exact range of the test data.
TEST(Float8, EveryPairAddsAndMultipliesToTheNearestValueOrSaturates) {
  for (const DType dtype : {DType::float8e4m3, DType::float8e5m2}) {
    const double largest = dtype == DType::float8e4m3 ? 448 : 57344;
    for (std::uint32_t pair = 0; pair < 2 * 65536; ++pair) {
      const auto left = static_cast<std::uint8_t>(pair);
      auto bits = static_cast<std::uint8_t>(pair >> 8U);
      const bool adds = pair < 65536;
      const double exact = adds ? decode(dtype, left) + decode(dtype, bits)
                                : decode(dtype, left) * decode(dtype, bits);
      combine_elements(dtype, adds ? Reduction::sum : Reduction::prod, &left, &bits, 1);
      ASSERT_EQ(std::isnan(exact), std::isnan(decode(dtype, bits)));
      ASSERT_TRUE(std::isnan(exact) ||
                  decode(dtype, bits) == std::clamp(rounded(dtype, exact), -largest, largest))
          << std::hex << pair;
    }
  }
}

TEST(HalfKernels, TouchExactlyTheGivenElementsAtAnyAlignment) {
  constexpr std::uint16_t kTwo = 0x4000;  // In both types.
  for (const HalfKernels& kernels : available_half_kernels()) {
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

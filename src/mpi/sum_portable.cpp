// Both types are added as floats. A float has more than twice their precision, so rounding twice
// gives the same result as rounding once. The loops have no branches, so that they vectorise.

#include <bit>

#include "collbench/mpi/sum_kernels.hpp"

namespace collbench {
namespace {

constexpr std::uint32_t kFloatInfinity = 0x7F800000U;
constexpr std::uint32_t kHalfInfinity = 0x7C00U;
constexpr std::uint32_t kHalfSmallestNormal = 0x0400U;
constexpr std::uint32_t kRebias = (127U - 15U) << 23U;

std::uint32_t bits_of(float value) {
  return std::bit_cast<std::uint32_t>(value);
}

std::uint32_t choose(bool condition, std::uint32_t yes, std::uint32_t no) {
  const std::uint32_t mask = 0U - static_cast<std::uint32_t>(condition);
  return (yes & mask) | (no & ~mask);
}

// Drops the low bits, with ties going to the even neighbour.
std::uint32_t round_off(std::uint32_t bits, std::uint32_t dropped) {
  return (bits + (1U << (dropped - 1)) - 1 + ((bits >> dropped) & 1U)) >> dropped;
}

float from_half(std::uint32_t half) {
  const std::uint32_t magnitude = half & 0x7FFFU;
  const std::uint32_t subnormal =
      bits_of(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
  const std::uint32_t normal =
      (magnitude << 13U) + choose(magnitude >= kHalfInfinity, 2 * kRebias, kRebias);
  return std::bit_cast<float>(((half & 0x8000U) << 16U) |
                              choose(magnitude < kHalfSmallestNormal, subnormal, normal));
}

std::uint16_t to_half(float value) {
  const std::uint32_t magnitude = bits_of(value) & 0x7FFFFFFFU;
  // Floats next to 0.5 are spaced like subnormal halves, so the addition does the rounding.
  const std::uint32_t subnormal = bits_of(std::bit_cast<float>(magnitude) + 0.5F) - bits_of(0.5F);
  const std::uint32_t finite =
      choose(magnitude < bits_of(0x1p-14F), subnormal, round_off(magnitude - kRebias, 13));
  const std::uint32_t special = choose(magnitude > kFloatInfinity, 0x7E00U, kHalfInfinity);
  return static_cast<std::uint16_t>(((bits_of(value) >> 16U) & 0x8000U) |
                                    choose(magnitude < bits_of(0x1p16F), finite, special));
}

void sum_float16(const std::uint16_t* in, std::uint16_t* inout, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    inout[i] = to_half(from_half(in[i]) + from_half(inout[i]));
  }
}

// A NaN from these operands has no low bits set, so rounding cannot turn it into a number.
void sum_bfloat16(const std::uint16_t* in, std::uint16_t* inout, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    const float sum = std::bit_cast<float>(std::uint32_t{in[i]} << 16U) +
                      std::bit_cast<float>(std::uint32_t{inout[i]} << 16U);
    inout[i] = static_cast<std::uint16_t>(round_off(bits_of(sum), 16));
  }
}

}  // namespace

SumKernels portable_sum_kernels() {
  return {"portable", sum_float16, sum_bfloat16};
}

std::vector<SumKernels> available_sum_kernels() {
  std::vector<SumKernels> kernels = x86_sum_kernels();
  kernels.push_back(portable_sum_kernels());
  return kernels;
}

}  // namespace collbench

#pragma once

// The floating-point types that processors lack, to and from float. A float has more than twice
// their precision, so rounding twice gives the same sum or product as rounding once. There are no
// branches, so that loops vectorise.

#include <algorithm>
#include <bit>
#include <cstdint>

#include "collbench/core/workload/dtype.hpp"

namespace collbench {
namespace small_floats {

inline constexpr std::uint32_t kFloatInfinity = 0x7F800000U;
inline constexpr std::uint32_t kFloatNan = 0x7FC00000U;

constexpr std::uint32_t bits_of(float value) {
  return std::bit_cast<std::uint32_t>(value);
}

constexpr float power_of_two(int exponent) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(exponent + 127) << 23U);
}

constexpr std::uint32_t choose(bool condition, std::uint32_t yes, std::uint32_t no) {
  const std::uint32_t mask = 0U - static_cast<std::uint32_t>(condition);
  return (yes & mask) | (no & ~mask);
}

// Drops the low bits, with ties going to the even neighbour.
constexpr std::uint32_t round_off(std::uint32_t bits, std::uint32_t dropped) {
  return (bits + (1U << (dropped - 1)) - 1 + ((bits >> dropped) & 1U)) >> dropped;
}

// `kLargest` is the last finite value. The 8-bit types stop there, as they do in NCCL.
template <typename Storage, DType kDType, std::uint32_t kLargest>
struct Format {
  using Bits = Storage;

  static constexpr int kBias = info(kDType).exponent_bias();
  static constexpr int kFraction = info(kDType).fraction_bits;
  static constexpr std::uint32_t kDropped = 23 - kFraction;
  static constexpr std::uint32_t kRebias = static_cast<std::uint32_t>(127 - kBias) << 23U;
  static constexpr std::uint32_t kSign = 1U << (8 * sizeof(Bits) - 1);
  static constexpr std::uint32_t kNan = kSign - 1;
  static constexpr std::uint32_t kToFloatSign = 32 - 8 * sizeof(Bits);
  static constexpr std::uint32_t kAfterLargest = kLargest + 1 == kNan ? kFloatNan : kFloatInfinity;

  static float widen(std::uint32_t bits) {
    const std::uint32_t magnitude = bits & kNan;
    const std::uint32_t subnormal = bits_of(static_cast<float>(static_cast<int>(magnitude)) *
                                            power_of_two(1 - kBias - kFraction));
    const std::uint32_t finite =
        choose(magnitude < (1U << kFraction), subnormal, (magnitude << kDropped) + kRebias);
    const std::uint32_t special = choose(magnitude == kLargest + 1, kAfterLargest, kFloatNan);
    return std::bit_cast<float>(((bits & kSign) << kToFloatSign) |
                                choose(magnitude <= kLargest, finite, special));
  }

  static Bits narrow(float value) {
    // Floats next to this one are spaced like the subnormals, so an addition does the rounding.
    constexpr float kAnchor = power_of_two(24 - kBias - kFraction);
    constexpr std::uint32_t kOverflow = sizeof(Bits) == 1 ? kLargest : kLargest + 1;
    const std::uint32_t magnitude = bits_of(value) & 0x7FFFFFFFU;
    const std::uint32_t subnormal =
        bits_of(std::bit_cast<float>(magnitude) + kAnchor) - bits_of(kAnchor);
    const std::uint32_t number =
        choose(magnitude < bits_of(power_of_two(1 - kBias)), subnormal,
               std::min(round_off(magnitude - kRebias, kDropped), kOverflow));
    return static_cast<Bits>(((bits_of(value) >> kToFloatSign) & kSign) |
                             choose(magnitude > kFloatInfinity, kNan, number));
  }
};

}  // namespace small_floats

using Float16 = small_floats::Format<std::uint16_t, DType::float16, 0x7BFF>;
using Float8E4M3 = small_floats::Format<std::uint8_t, DType::float8e4m3, 0x7E>;
using Float8E5M2 = small_floats::Format<std::uint8_t, DType::float8e5m2, 0x7B>;

struct BFloat16 {
  using Bits = std::uint16_t;

  static float widen(std::uint32_t bits) { return std::bit_cast<float>(bits << 16U); }
  // Rounding could turn a NaN with low bits set into a number.
  static Bits narrow(float value) {
    const std::uint32_t bits = small_floats::bits_of(value);
    const bool is_nan = (bits & 0x7FFFFFFFU) > small_floats::kFloatInfinity;
    return static_cast<Bits>(
        small_floats::round_off(small_floats::choose(is_nan, small_floats::kFloatNan, bits), 16));
  }
};

template <typename Visitor>
void visit_small_float(DType dtype, Visitor visit) {
  switch (dtype) {
    case DType::float16:
      return visit(Float16{});
    case DType::bfloat16:
      return visit(BFloat16{});
    case DType::float8e4m3:
      return visit(Float8E4M3{});
    default:
      return visit(Float8E5M2{});
  }
}

}  // namespace collbench

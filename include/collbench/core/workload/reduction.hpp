#pragma once

// CUDA sources include this header, so it stays within C++17.

#include <array>
#include <cstdint>
#include <string_view>

#include "collbench/core/workload/dtype.hpp"

namespace collbench {

enum class Reduction : std::uint8_t { sum, prod, min, max, avg };

inline constexpr std::array kReductions{Reduction::sum, Reduction::prod, Reduction::min,
                                        Reduction::max, Reduction::avg};

inline constexpr std::array<std::string_view, 5> kReductionNames{"sum", "prod", "min", "max",
                                                                 "avg"};

constexpr std::string_view name_of(Reduction reduction) {
  return kReductionNames.at(static_cast<std::size_t>(reduction));
}

constexpr bool is_float_average(DType dtype, Reduction reduction) {
  return reduction == Reduction::avg && info(dtype).is_float();
}

// As in NCCL, a floating-point average multiplies by this: 1 / ranks, rounded to the type. It is
// zero where the type cannot hold so small a number. Whole numbers are summed and then divided.
double average_factor(DType dtype, int ranks);

// The factor as it shows in a result that is then converted to `stored`.
double converted_factor(double factor, DType stored);

}  // namespace collbench

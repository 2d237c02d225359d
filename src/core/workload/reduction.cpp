#include "collbench/core/workload/reduction.hpp"

#include <algorithm>
#include <cmath>

namespace collbench {

double average_factor(DType dtype, int ranks) {
  return converted_factor(1.0 / ranks, dtype);
}

double converted_factor(double factor, DType stored) {
  if (stored == DType::float64 || factor == 0) {
    return factor;
  }
  // NCCL and our conversions go by way of a float, and so round twice.
  const double single = static_cast<float>(factor);
  const int exponent = std::max(std::ilogb(single), 1 - info(stored).exponent_bias());
  const double spacing = std::ldexp(1.0, exponent - info(stored).fraction_bits);
  return std::nearbyint(single / spacing) * spacing;
}

}  // namespace collbench

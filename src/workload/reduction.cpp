#include "collbench/workload/reduction.hpp"

#include <algorithm>
#include <cmath>

namespace collbench {

std::string_view name_of(Reduction reduction) {
  constexpr std::array<std::string_view, kReductions.size()> kNames{"sum", "prod", "min", "max",
                                                                    "avg"};
  return kNames.at(static_cast<std::size_t>(reduction));
}

double average_factor(DType dtype, int ranks) {
  if (dtype == DType::float64) {
    return 1.0 / ranks;
  }
  // NCCL goes by way of a float, and so rounds twice.
  const double single = static_cast<float>(1.0 / ranks);
  const int exponent = std::max(std::ilogb(single), 1 - info(dtype).exponent_bias());
  const double spacing = std::ldexp(1.0, exponent - info(dtype).fraction_bits);
  return std::nearbyint(single / spacing) * spacing;
}

}  // namespace collbench

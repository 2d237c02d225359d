#include "collbench/workload/dtype.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "collbench/workload/errors.hpp"
#include "collbench/workload/text.hpp"

namespace collbench {

DType parse_dtype(std::string_view text) {
  const std::string wanted = lower_case(trim(text));
  std::string names;
  for (const DTypeInfo& type : kDTypes) {
    const auto aliases = split(type.aliases, ',');
    if (wanted == type.name || std::find(aliases.begin(), aliases.end(), wanted) != aliases.end()) {
      return type.dtype;
    }
    names += fmt::format("{}, ", type.name);
  }
  throw InputError(
      fmt::format("{} is not a supported data type; use {}or all", quote(text), names));
}

double decode(DType dtype, std::uint64_t bits) {
  const int fraction_bits = info(dtype).fraction_bits;
  const int sign_bit = static_cast<int>(info(dtype).bytes) * 8 - 1;
  const int top_exponent = (1 << (sign_bit - fraction_bits)) - 1;
  const int exponent = static_cast<int>(bits >> fraction_bits) & top_exponent;
  const std::uint64_t leading_one = std::uint64_t{1} << fraction_bits;
  const std::uint64_t fraction = bits & (leading_one - 1);
  const double sign = ((bits >> sign_bit) & 1U) != 0 ? -1.0 : 1.0;
  if (exponent == top_exponent) {
    return fraction == 0 ? sign * std::numeric_limits<double>::infinity()
                         : std::numeric_limits<double>::quiet_NaN();
  }
  const auto significand = static_cast<double>(exponent == 0 ? fraction : fraction + leading_one);
  return sign * std::ldexp(significand, std::max(exponent, 1) - top_exponent / 2 - fraction_bits);
}

}  // namespace collbench

#include "collbench/core/workload/dtype.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"

namespace collbench {

std::optional<DType> find_dtype(std::string_view text) {
  const std::string wanted = lower_case(trim(text));
  for (const DTypeInfo& type : kDTypes) {
    if (wanted == type.name || wanted == type.nccl_tests_name ||
        std::ranges::count(split(type.aliases, ','), wanted) > 0) {
      return type.dtype;
    }
  }
  return std::nullopt;
}

DType parse_dtype(std::string_view text) {
  if (const auto dtype = find_dtype(text)) {
    return *dtype;
  }
  throw InputError("{} is not a supported data type; use one of: {}", quote(text),
                   joined(mapped(kDTypes, &DTypeInfo::name)));
}

double decode(DType dtype, std::uint64_t bits) {
  const int fraction_bits = info(dtype).fraction_bits;
  const int sign_bit = info(dtype).bits() - 1;
  const int top_exponent = (1 << (sign_bit - fraction_bits)) - 1;
  const int exponent = static_cast<int>(bits >> fraction_bits) & top_exponent;
  const std::uint64_t leading_one = std::uint64_t{1} << fraction_bits;
  const std::uint64_t fraction = bits & (leading_one - 1);
  const double sign = ((bits >> sign_bit) & 1U) != 0 ? -1.0 : 1.0;
  // float8e4m3 has no infinity, and only its all-ones exponent and fraction mean NaN.
  if (exponent == top_exponent && (dtype != DType::float8e4m3 || fraction == leading_one - 1)) {
    return fraction == 0 ? sign * std::numeric_limits<double>::infinity()
                         : std::numeric_limits<double>::quiet_NaN();
  }
  const auto significand = static_cast<double>(exponent == 0 ? fraction : fraction + leading_one);
  return sign * std::ldexp(significand, std::max(exponent, 1) - top_exponent / 2 - fraction_bits);
}

std::string show_element(DType dtype, std::uint64_t bits) {
  const DTypeInfo& type = info(dtype);
  const int unused_bits = 64 - type.bits();
  std::string number = std::to_string(bits);
  if (type.is_float()) {
    number = fmt::format("{:.{}g}", decode(dtype, bits), type.bytes == 8 ? 17 : 9);
  } else if (type.numbers == Numbers::signed_whole) {
    number = std::to_string(static_cast<std::int64_t>(bits << unused_bits) >> unused_bits);
  }
  return fmt::format("{} (0x{:0{}x})", number, bits, 2 * type.bytes);
}

}  // namespace collbench

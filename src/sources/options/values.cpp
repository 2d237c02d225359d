#include "collbench/sources/options/values.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"

namespace collbench {

std::uint64_t read_count(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const auto count = parse_digits(trim(text));
  if (!count || *count < least || *count > most) {
    throw InputError("{} is not a whole number from {} to the limit of {}", quote(text), least,
                     most);
  }
  return *count;
}

double read_decimal(std::string_view text, std::string_view expected) {
  if (const auto number = parse_decimal(trim(text))) {
    return *number;
  }
  throw InputError("{} is not {}", quote(text), expected);
}

double read_skew(std::string_view text) {
  return read_decimal(text, "a skew; write it as 2 or 1.5");
}

std::uint64_t read_bytes(std::string_view text, bool fractions) {
  const std::string lower = lower_case(trim(text));
  const auto [digits, unit] = split_quantity(lower, fractions);
  const std::size_t power =
      unit.empty() || unit == "b" ? 0 : std::string_view(" kmg").find(unit.front());
  const std::string_view rest = unit.substr(std::min<std::size_t>(unit.size(), 1));
  const bool known_unit = power != std::string_view::npos &&
                          (rest.empty() || rest == "i" || rest == "b" || rest == "ib");
  const double bytes =
      known_unit ? std::ldexp(parse_decimal(digits).value_or(0), 10 * static_cast<int>(power)) : 0;
  if (bytes < 1 || bytes > kMaxLayoutBytes) {
    throw InputError(
        "{} is not a {}number of bytes from 1 to the limit of 2^53; write it as 8, "
        "4K, 16M or 1G{}",
        quote(text), fractions ? "" : "whole ", fractions ? "" : ", with no fraction");
  }
  return static_cast<std::uint64_t>(bytes);
}

std::string read_name(const std::string& text) {
  if (text.empty()) {
    throw InputError("the name is empty; give one, or drop the option");
  }
  return text;
}

void refuse_choice(std::string_view text, std::span<const std::string_view> names) {
  throw InputError("{} is not supported; use {}{}", quote(text), names.size() > 1 ? "one of: " : "",
                   fmt::join(names, ", "));
}

LayoutSpec read_layout_source(const std::string& text) {
  if (text.empty()) {
    throw InputError("the name is empty; use {}, or a file of sizes", kDefaultPreset);
  }
  return preset_layout(text).value_or(LayoutSpec{.file = text});
}

std::string read_file_name(const std::string& text) {
  if (text.empty()) {
    throw InputError("the file name is empty; give one, or drop the option");
  }
  // This happens when a script's variable for the name is empty, and the next option moves up.
  if (text.starts_with('-')) {
    throw InputError(
        "{} looks like an option; put ./ before a file of that name, or give "
        "/dev/stdout for standard output",
        quote(text));
  }
  return text;
}

}  // namespace collbench

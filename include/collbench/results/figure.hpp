#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

namespace collbench {

inline constexpr const char* kUndefined = "-";

// Four significant digits, without an exponent.
inline std::string figure(std::optional<double> value) {
  if (!value) {
    return kUndefined;
  }
  const int magnitude = *value > 0 ? static_cast<int>(std::floor(std::log10(*value))) : 3;
  return fmt::format("{:.{}f}", *value, std::clamp(3 - magnitude, 0, 6));
}

}  // namespace collbench

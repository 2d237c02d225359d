#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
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

// Such as `320.0 KiB`.
inline std::string short_bytes(double amount) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB"};
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) {
    amount /= 1024;
  }
  return fmt::format("{:.{}f} {}", amount, unit == 0 ? 0 : 1, kUnits.at(unit));
}

}  // namespace collbench

// Numbers as people read them.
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

// With one decimal, such as `320.0 KiB`, or else with the digits that it needs, such as `1 MiB`.
inline std::string short_bytes(double amount, bool has_one_decimal = true) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB"};
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) {
    amount /= 1024;
  }
  return has_one_decimal
             ? fmt::format("{:.{}f} {}", amount, unit == 0 ? 0 : 1, kUnits.at(unit))
             : fmt::format("{:.10g} {}", std::round(100 * amount) / 100, kUnits.at(unit));
}

struct TimeUnit {
  std::string_view name = "us";
  double microseconds = 1;

  // The largest unit in which that time is at least 1.
  static TimeUnit suiting(double time_us) {
    return time_us >= 1e6 ? TimeUnit{"s", 1e6} : time_us >= 1e3 ? TimeUnit{"ms", 1e3} : TimeUnit{};
  }

  std::string heading(std::string_view label) const { return fmt::format("{} {}", label, name); }
  std::string figure(double time_us) const { return collbench::figure(time_us / microseconds); }
  std::string text(double time_us) const { return heading(figure(time_us)); }
  std::string range(double low_us, double high_us) const {
    return fmt::format("{} to {}", figure(low_us), figure(high_us));
  }
};

}  // namespace collbench

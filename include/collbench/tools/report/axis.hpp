#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/results/statistics.hpp"

namespace collbench {

// From values to positions, with round ticks.
class Axis {
 public:
  enum class Kind : std::uint8_t { linear, decades, bytes };

  // The last two kinds are logarithmic, and need values above zero.
  Axis(Kind kind, Interval values, Interval positions);

  double position_of(double value) const;

  // Grid lines across that span, the ticks' labels and the title.
  std::string as_horizontal(std::string_view title, Interval span) const;
  std::string as_vertical(std::string_view title, Interval span) const;

 private:
  struct Tick {
    double position;
    std::string label;
  };

  double scaled(double value) const;

  Kind kind_;
  Interval range_;  // Scaled.
  Interval positions_;
  std::vector<Tick> ticks_;
};

// Of a list that is not empty.
inline Interval extent_of(const std::vector<double>& values) {
  return {std::ranges::min(values), std::ranges::max(values)};
}

}  // namespace collbench

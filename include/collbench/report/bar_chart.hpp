#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "collbench/report/axis.hpp"

namespace collbench {

struct ChartBar {
  std::string label;
  Interval bar;
  std::size_t colour = 0;
  std::optional<Interval> part;  // Of the bar, in a second colour.
  std::optional<Interval> whisker;
  std::optional<double> mark;
  std::string value;  // Written after it.
  std::string tip;
};

// Horizontal, a row each, on a linear axis that includes zero. Empty if there is no bar.
std::string bar_chart(std::string_view caption, std::string_view axis_title,
                      std::span<const ChartBar> bars);

}  // namespace collbench

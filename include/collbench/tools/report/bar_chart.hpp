#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/results/statistics.hpp"

namespace collbench {

inline constexpr std::size_t kMostBars = 24;
inline constexpr std::size_t kMostBarCharts = 12;

// Places in the palette.
inline constexpr std::size_t kBlue = 0;
inline constexpr std::size_t kOrange = 1;
inline constexpr std::size_t kGreen = 2;
inline constexpr std::size_t kRed = 5;
inline constexpr std::size_t kGrey = 7;

struct BarPart {
  Interval span;
  std::size_t colour = 0;
};

struct ChartBar {
  std::string label;
  Interval bar;
  std::size_t colour = 0;
  std::vector<BarPart> parts;  // Stretches in other colours, within the bar or the whisker.
  std::optional<Interval> whisker;
  std::optional<double> mark;
  std::string value;  // The text after the bar.
  std::string tip;
};

// Horizontal, a row each, on a linear axis that includes zero. Empty if there is no bar.
std::string bar_chart(std::string_view caption, std::string_view axis_title,
                      std::span<const ChartBar> bars);

// Some of `total` cases, with the parts that their labels share moved to the caption.
std::string chart_of_cases(std::string_view caption, std::string_view axis_title,
                           std::vector<ChartBar> bars, std::size_t total, std::string_view what);

}  // namespace collbench

#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/tools/report/axis.hpp"

namespace collbench {

// Each has a colour and a marker of its own.
inline constexpr std::size_t kMostSeries = 8;

struct ChartPoint {
  double bytes;
  double value;
  std::optional<Interval> interval;
  std::string tip;
};

struct ChartSeries {
  std::string label;
  bool is_joined = true;
  bool is_dashed = false;
  std::vector<ChartPoint> points;  // By size.
};

// Against size. Empty if there is no point.
std::string line_chart(std::string_view caption, std::string_view value_title, Axis::Kind kind,
                       std::span<const ChartSeries> series);

}  // namespace collbench

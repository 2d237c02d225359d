#include "collbench/tools/report/line_chart.hpp"

#include <fmt/format.h>

#include <array>

#include "collbench/tools/report/html.hpp"

namespace collbench {
namespace {

constexpr Canvas kLineCanvas{540, 320};
constexpr Interval kLineAcross{72, 518};
constexpr Interval kLineDown{10, 276};

// Relative to their centres, so that a series can be told without its colour.
constexpr std::array<std::string_view, kMostSeries> kMarkers{
    "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
    "m-3-3h6v6h-6z",
    "m0-4.5l4 7.5h-8z",
    "m0-4.5l4.5 4.5-4.5 4.5-4.5-4.5z",
    "m0 4.5l4-7.5h-8z",
    "m-1.5-4.5h3v3h3v3h-3v3h-3v-3h-3v-3h3z",
    "m4.5 0l-7.5 4v-8z",
    "m-4.5 0l7.5 4v-8z"};

std::string series_shapes(const ChartSeries& series, std::size_t number, const Axis& across,
                          const Axis& up) {
  std::string line;
  std::string intervals;
  std::string markers;
  for (const ChartPoint& point : series.points) {
    const double x = across.position_of(point.bytes);
    const std::string place = fmt::format("{:.1f} {:.1f}", x, up.position_of(point.value));
    line += fmt::format("{}{}", line.empty() || !series.is_joined ? 'M' : 'L', place);
    if (point.interval) {
      intervals +=
          fmt::format("M{0:.1f} {1:.1f}m-3 0h6m-3 0V{2:.1f}m-3 0h6", x,
                      up.position_of(point.interval->low), up.position_of(point.interval->high));
    }
    markers += fmt::format("<path class=\"marker\" d=\"M{}{}\">{}</path>\n", place,
                           kMarkers.at(number), hover(point.tip));
  }
  return fmt::format(
      R"(<g class="series c{}"><path class="line{}" d="{}"/><path class="interval" d="{}"/>{}</g>)",
      number, series.is_dashed ? " dashed" : "", line, intervals, markers);
}

}  // namespace

std::string line_chart(std::string_view caption, std::string_view value_title, Axis::Kind kind,
                       std::span<const ChartSeries> series) {
  std::vector<double> sizes;
  std::vector<double> values(kind == Axis::Kind::linear ? 1 : 0);
  for (const ChartSeries& each : series) {
    for (const ChartPoint& point : each.points) {
      const Interval span = point.interval.value_or(Interval{point.value, point.value});
      sizes.push_back(point.bytes);
      values.insert(values.end(), {span.low, span.high});
    }
  }
  if (sizes.empty()) {
    return "";
  }
  const Axis across(Axis::Kind::bytes, extent_of(sizes), kLineAcross);
  const Axis up(kind, extent_of(values), {kLineDown.high, kLineDown.low});
  std::string svg = across.as_horizontal("Message size (bytes)", kLineDown) +
                    up.as_vertical(value_title, kLineAcross);
  std::string legend;
  for (std::size_t number = 0; number < series.size(); ++number) {
    if (!series[number].points.empty()) {
      svg += series_shapes(series[number], number, across, up);
      legend += fmt::format(
          R"(<li><svg class="c{}" viewBox="-7 -7 14 14"><path class="marker" d="M0 0{}"/></svg>{}</li>)",
          number, kMarkers.at(number), escaped(series[number].label));
    }
  }
  return svg_figure(caption, kLineCanvas, svg,
                    fmt::format(R"(<ul class="legend">{}</ul>)", legend));
}

}  // namespace collbench

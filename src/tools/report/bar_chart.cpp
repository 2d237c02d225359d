#include "collbench/tools/report/bar_chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "collbench/tools/report/axis.hpp"
#include "collbench/tools/report/html.hpp"
#include "collbench/tools/report/sections.hpp"

namespace collbench {
namespace {

constexpr double kBarChartWidth = 1100;
constexpr double kBarPitch = 24;
constexpr std::size_t kLongestBarLabel = 64;

std::string bar_shape(const Axis& axis, Interval span, double y, std::size_t colour) {
  const double left = axis.position_of(std::min(span.low, span.high));
  return fmt::format(R"(<rect class="bar c{}" x="{:.1f}" y="{}" width="{:.1f}" height="16"/>)",
                     colour, left, y - 8,
                     std::max(1.0, axis.position_of(std::max(span.low, span.high)) - left));
}

}  // namespace

std::string bar_chart(std::string_view caption, std::string_view axis_title,
                      std::span<const ChartBar> bars) {
  if (bars.empty()) {
    return "";
  }
  std::vector<double> values{0};
  std::size_t letters = 0;
  for (const ChartBar& each : bars) {
    const Interval whisker = each.whisker.value_or(each.bar);
    values.insert(values.end(), {each.bar.low, each.bar.high, whisker.low, whisker.high});
    letters = std::max(letters, std::min(each.label.size(), kLongestBarLabel));
  }
  const double left = 16 + 7.2 * static_cast<double>(letters);
  const double right = kBarChartWidth - 190;
  const double bottom = kBarPitch * static_cast<double>(bars.size()) + 4;
  const Axis axis(Axis::Kind::linear, extent_of(values), {left, right});
  std::string svg = axis.as_horizontal(axis_title, {0, bottom});
  double y = 2 - kBarPitch / 2;
  for (const ChartBar& each : bars) {
    y += kBarPitch;
    svg += fmt::format(
        R"(<g class="row">{}<rect class="reach" y="{}" width="{}" height="{}"/><text class="end" x="{:.0f}" y="{}" dy="4">{}</text>)",
        hover(each.tip), y - kBarPitch / 2, kBarChartWidth, kBarPitch, left - 8, y,
        escaped(shortened(each.label, kLongestBarLabel)));
    svg += bar_shape(axis, each.bar, y, each.colour);
    for (const BarPart& part : each.parts) {
      svg += bar_shape(axis, part.span, y, part.colour);
    }
    if (each.whisker) {
      svg +=
          fmt::format(R"(<path class="whisker" d="M{:.1f} {}m0-4v8m0-4H{:.1f}m0-4v8"/>)",
                      axis.position_of(each.whisker->low), y, axis.position_of(each.whisker->high));
    }
    if (each.mark) {
      svg += fmt::format(R"(<path class="whisker" d="M{:.1f} {}v20"/>)",
                         axis.position_of(*each.mark), y - 10);
    }
    svg += fmt::format("<text x=\"{}\" y=\"{}\" dy=\"4\">{}</text></g>\n", right + 12, y,
                       escaped(each.value));
  }
  return svg_figure(caption, {kBarChartWidth, bottom + 44}, svg);
}

std::string chart_of_cases(std::string_view caption, std::string_view axis_title,
                           std::vector<ChartBar> bars, std::size_t total, std::string_view what) {
  std::string shared;
  const auto labels = distinct_parts(mapped(bars, &ChartBar::label), shared);
  for (std::size_t bar = 0; bar < bars.size(); ++bar) {
    bars[bar].label = labels[bar];
  }
  return bar_chart(fmt::format("{} {}", caption, shared), axis_title, bars) +
         left_out_note(kMostBars, total, what);
}

}  // namespace collbench

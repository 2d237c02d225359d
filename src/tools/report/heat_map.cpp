#include "collbench/tools/report/heat_map.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "collbench/results/figure.hpp"
#include "collbench/tools/report/html.hpp"

namespace collbench {
namespace {

constexpr std::size_t kMostCells = 64;
constexpr std::size_t kLongestHeatLabel = 56;
constexpr double kLetterWidth = 7.2;

// Five stops of viridis (CC0), whose lightness rises evenly for every kind of colour vision.
std::string heat_colour(double share) {
  constexpr std::array<std::array<double, 3>, 5> kStops{
      {{68, 1, 84}, {59, 82, 139}, {33, 145, 140}, {94, 201, 98}, {253, 231, 37}}};
  const double at = std::clamp(share, 0.0, 1.0) * (kStops.size() - 1);
  const std::size_t stop = std::min(static_cast<std::size_t>(at), kStops.size() - 2);
  std::string colour = "#";
  for (std::size_t part = 0; part < 3; ++part) {
    colour += fmt::format(
        "{:02x}", std::lround(std::lerp(kStops.at(stop).at(part), kStops.at(stop + 1).at(part),
                                        at - static_cast<double>(stop))));
  }
  return colour;
}

std::string heat_figure(double value) {
  return std::abs(value) >= 100 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value);
}

class HeatGrid {
 public:
  explicit HeatGrid(const HeatMap& map)
      : map_(map),
        range_(map.least_range),
        row_step_((map.rows.size() - 1) / kMostCells + 1),
        column_step_((map.columns.size() - 1) / kMostCells + 1),
        rows_((map.rows.size() - 1) / row_step_ + 1),
        columns_((map.columns.size() - 1) / column_step_ + 1) {
    for (std::size_t row = 0; row < map.values.size(); ++row) {
      for (std::size_t column = 0; column < map.values[row].size(); ++column) {
        if (const auto value = map.values[row][column]) {
          add({row, column, *value});
        }
      }
    }
    left_ = 36 + label_width(map.rows);
    width_ = std::clamp((1020 - left_) / static_cast<double>(columns_), 8.0, 72.0);
    height_ = std::clamp(640 / static_cast<double>(rows_), 10.0, 28.0);
  }

  std::string figure() const {
    if (worst_.empty()) {
      return "";
    }
    const bool is_upright = label_width(map_.columns) < width_;
    const double bottom = height_ * static_cast<double>(rows_);
    const double title_y = bottom + (is_upright ? 38 : 28 + label_width(map_.columns));
    const double right = left_ + width_ * static_cast<double>(columns_);
    const std::string svg =
        cells() + row_labels() + column_labels(bottom, is_upright) + colour_key(title_y + 16) +
        fmt::format(
            R"svg(<text class="axis middle" x="{:.0f}" y="{:.0f}">{}</text><text class="axis middle" transform="translate(12 {:.0f}) rotate(-90)">{}</text>)svg",
            (left_ + right) / 2, title_y, escaped(map_.column_title), std::max(bottom / 2, 24.0),
            escaped(map_.row_title));
    return svg_figure(map_.caption, {std::max({right + 8, left_ + 290, 540.0}), title_y + 68}, svg);
  }

 private:
  struct Cell {
    std::size_t row;
    std::size_t column;
    double value;
  };

  static double label_width(const std::vector<std::string>& labels) {
    const std::size_t letters = std::ranges::max(labels, {}, &std::string::size).size();
    return kLetterWidth * static_cast<double>(std::min(letters, kLongestHeatLabel));
  }

  void add(const Cell& cell) {
    range_ = {std::min(range_.low, cell.value), std::max(range_.high, cell.value)};
    Cell& worst =
        worst_.try_emplace({cell.row / row_step_, cell.column / column_step_}, cell).first->second;
    if ((cell.value < worst.value) == map_.low_is_bad) {
      worst = cell;
    }
  }

  double badness(double value) const {
    const double share =
        range_.high > range_.low ? (value - range_.low) / (range_.high - range_.low) : 0;
    return map_.low_is_bad ? 1 - share : share;
  }

  std::string cells() const {
    std::string svg;
    for (const auto& entry : worst_) {
      const Cell& cell = entry.second;
      const double x = left_ + width_ * static_cast<double>(entry.first.second);
      const double y = height_ * static_cast<double>(entry.first.first);
      svg += fmt::format(
          "<rect class=\"cell\" x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\" "
          "fill=\"{}\">{}</rect>\n",
          x, y, width_, height_, heat_colour(badness(cell.value)),
          hover(fmt::format("{}: {}\n{}: {}\n{} {}{}", map_.row_title, map_.rows[cell.row],
                            map_.column_title, map_.columns[cell.column], heat_figure(cell.value),
                            map_.unit,
                            row_step_ * column_step_ > 1 ? ", the worst of this cell" : "")));
      if (width_ >= 52 && height_ >= 18) {
        svg += fmt::format(R"(<text class="middle on-{}" x="{:.1f}" y="{:.1f}" dy="4">{}</text>)",
                           badness(cell.value) > 0.5 ? "bright" : "dark", x + width_ / 2,
                           y + height_ / 2, heat_figure(cell.value));
      }
    }
    return svg;
  }

  std::string row_labels() const {
    std::string svg;
    for (std::size_t row = 0; row < rows_; row += height_ < 14 ? 2 : 1) {
      svg += fmt::format(R"(<text class="end" x="{:.0f}" y="{:.1f}" dy="4">{}</text>)", left_ - 6,
                         height_ * (static_cast<double>(row) + 0.5),
                         escaped(shortened(map_.rows[row * row_step_], kLongestHeatLabel)));
    }
    return svg;
  }

  std::string column_labels(double bottom, bool is_upright) const {
    std::string svg;
    for (std::size_t column = 0; column < columns_; column += width_ < 14 ? 2 : 1) {
      svg += fmt::format(
          R"svg(<text class="{}" transform="translate({:.1f} {:.0f}) rotate({})" dy="4">{}</text>)svg",
          is_upright ? "middle" : "end", left_ + width_ * (static_cast<double>(column) + 0.5),
          bottom + (is_upright ? 13 : 6), is_upright ? 0 : -90,
          escaped(shortened(map_.columns[column * column_step_], kLongestHeatLabel)));
    }
    return svg;
  }

  std::string colour_key(double y) const {
    constexpr int kSteps = 24;
    constexpr double kStepWidth = 10;
    std::string svg;
    for (int step = 0; step < kSteps; ++step) {
      svg += fmt::format(
          R"(<rect x="{:.0f}" y="{:.0f}" width="11" height="10" fill="{}"/>)",
          left_ + kStepWidth * step, y,
          heat_colour(badness(std::lerp(range_.low, range_.high, step / (kSteps - 1.0)))));
    }
    return svg +
           fmt::format(
               R"(<text class="tick" x="{1:.0f}" y="{0:.0f}">{2}</text><text class="tick end" x="{3:.0f}" y="{0:.0f}">{4}</text>)"
               R"(<text class="axis middle" x="{5:.0f}" y="{6:.0f}">{7}</text>)",
               y + 24, left_, heat_figure(range_.low), left_ + kStepWidth * kSteps,
               heat_figure(range_.high), left_ + kStepWidth * kSteps / 2, y + 40,
               escaped(map_.unit));
  }

  const HeatMap& map_;
  Interval range_;
  std::size_t row_step_;  // How many are merged.
  std::size_t column_step_;
  std::size_t rows_;
  std::size_t columns_;
  std::map<std::pair<std::size_t, std::size_t>, Cell> worst_;
  double left_ = 0;
  double width_ = 0;  // Of a cell.
  double height_ = 0;
};

}  // namespace

std::string heat_map(const HeatMap& map) {
  return map.rows.empty() || map.columns.empty() ? "" : HeatGrid(map).figure();
}

}  // namespace collbench

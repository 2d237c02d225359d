#include "collbench/tools/report/axis.hpp"

#include <fmt/format.h>

#include <cmath>

#include "collbench/results/figure.hpp"
#include "collbench/tools/report/html.hpp"

namespace collbench {
namespace {

constexpr double kMostSteps = 6;

double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

std::string tick_label(Axis::Kind kind, double value) {
  return kind == Axis::Kind::bytes ? short_bytes(value, false) : fmt::format("{:.7g}", value);
}

}  // namespace

Axis::Axis(Kind kind, Interval values, Interval positions)
    : kind_(kind), range_{scaled(values.low), scaled(values.high)}, positions_(positions) {
  const double span = range_.high - range_.low > 1e-9 ? range_.high - range_.low : 1;
  const double step =
      kind == Kind::linear ? round_step(span / kMostSteps) : std::ceil(span / kMostSteps);
  // A logarithmic axis ends at a whole power, and not at a whole step: that would waste half of it.
  const double unit = kind == Kind::linear ? step : 1;
  range_.low = std::floor(range_.low / unit) * unit;
  range_.high = std::max(std::ceil(range_.high / unit) * unit, range_.low + unit);
  const double first = std::ceil(range_.low / step - 1e-6);
  for (int tick = 0; tick <= 2 * kMostSteps && (first + tick) * step <= range_.high + 1e-6 * step;
       ++tick) {
    const double at = (first + tick) * step;
    const double value = kind == Kind::linear ? at : std::pow(kind == Kind::bytes ? 2 : 10, at);
    ticks_.push_back({position_of(value), tick_label(kind, value + 0.0)});
  }
}

double Axis::scaled(double value) const {
  return kind_ == Kind::linear  ? value
         : kind_ == Kind::bytes ? std::log2(value)
                                : std::log10(value);
}

double Axis::position_of(double value) const {
  const double share = (scaled(value) - range_.low) / (range_.high - range_.low);
  return std::lerp(positions_.low, positions_.high,
                   std::isfinite(share) ? std::clamp(share, 0.0, 1.0) : 0);
}

std::string Axis::as_horizontal(std::string_view title, Interval span) const {
  std::string svg;
  for (const Tick& tick : ticks_) {
    svg += fmt::format(
        R"(<path class="grid" d="M{0:.1f} {1}V{2}"/><text class="tick middle" x="{0:.1f}" y="{3}">{4}</text>)",
        tick.position, span.low, span.high, span.high + 16, tick.label);
  }
  return svg + fmt::format("<text class=\"axis middle\" x=\"{}\" y=\"{}\">{}</text>\n",
                           (positions_.low + positions_.high) / 2, span.high + 36, escaped(title));
}

std::string Axis::as_vertical(std::string_view title, Interval span) const {
  std::string svg;
  for (const Tick& tick : ticks_) {
    svg += fmt::format(
        R"(<path class="grid" d="M{1} {0:.1f}H{2}"/><text class="tick end" x="{3}" y="{0:.1f}" dy="4">{4}</text>)",
        tick.position, span.low, span.high, span.low - 6, tick.label);
  }
  return svg +
         fmt::format(
             "<text class=\"axis middle\" transform=\"translate(12 {}) rotate(-90)\">{}</text>\n",
             (positions_.low + positions_.high) / 2, escaped(title));
}

}  // namespace collbench

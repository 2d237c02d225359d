#include "collbench/tools/analysis/curve.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "collbench/results/statistics.hpp"

namespace collbench {
namespace {

using CurvePoints = std::span<const CurvePoint>;

double on_line(const CurvePoint& left, const CurvePoint& right, double bytes) {
  return std::lerp(left.measured.time_us, right.measured.time_us,
                   (bytes - left.bytes) / (right.bytes - left.bytes));
}

// The point from which the final slope is measured. Close sizes would give a noisy slope, so it is
// the last one of at most a quarter of the largest size, or else the first.
const CurvePoint& top_base(CurvePoints points) {
  const auto above =
      std::ranges::upper_bound(points, points.back().bytes / 4, {}, &CurvePoint::bytes);
  return above == points.begin() ? *above : *(above - 1);
}

double top_slope(CurvePoints points) {
  const CurvePoint& last = points.back();
  const CurvePoint& base = top_base(points);
  const double slope = (last.measured.time_us - base.measured.time_us) / (last.bytes - base.bytes);
  return std::clamp(slope, 0.0, last.measured.time_us / last.bytes);
}

// The median time of the three smallest sizes, after subtracting the time to transfer their bytes.
double fitted_start_up(CurvePoints points, double us_per_byte) {
  std::vector<double> times;
  for (const CurvePoint& point : points.first(Curve::kFewestPoints)) {
    times.push_back(point.measured.time_us - us_per_byte * point.bytes);
  }
  return std::clamp(median(times), 0.0, points.front().measured.time_us);
}

double above_points(CurvePoints points, double bytes) {
  return points.back().measured.time_us + top_slope(points) * (bytes - points.back().bytes);
}

}  // namespace

std::string_view name_of(Basis basis) {
  constexpr std::array<std::string_view, 7> kNames{"a measured size",
                                                   "between measured sizes",
                                                   "beyond the measured sizes",
                                                   "between measured rank counts",
                                                   "derived from other sweeps",
                                                   "beyond the measured rank counts",
                                                   "beyond the only measured rank count"};
  return kNames.at(static_cast<std::size_t>(basis));
}

void Estimate::add(const Estimate& other, double times) {
  time_us += times * other.time_us;
  low_us += times * other.low_us;
  high_us += times * other.high_us;
  basis = std::max(basis, other.basis);
}

void Estimate::allow_error(double error) {
  // The cap keeps a range that says nothing from overflowing.
  const double factor = std::exp(std::min(error, 10.0));
  low_us = std::min(low_us, time_us / factor);
  high_us = std::max(high_us, time_us * factor);
}

Curve::Curve(int ranks, std::optional<int> nodes, std::vector<CurvePoint> points)
    : ranks_(ranks), nodes_(nodes), points_(std::move(points)), us_per_byte_(top_slope(points_)) {
  start_up_us_ = fitted_start_up(points_, us_per_byte_);
  std::vector<double> errors;
  for (std::size_t point = 1; point + 1 < points_.size(); ++point) {
    errors.push_back(hold_out_error(point));
  }
  usual_error_ = std::max(median(errors), kLeastError);
}

double Curve::hold_out_error(std::size_t point) const {
  const CurvePoint& held = points_[point];
  const double guess =
      point == 0
          ? std::lerp(start_up_us_, points_[1].measured.time_us, held.bytes / points_[1].bytes)
      : point + 1 == points_.size() ? above_points(CurvePoints(points_).first(point), held.bytes)
                                    : on_line(points_[point - 1], points_[point + 1], held.bytes);
  return std::abs(std::log(guess / held.measured.time_us));
}

double Curve::possible_gain(double bytes) const {
  // Below this, a level stretch is only the limit of a protocol for small messages.
  constexpr double kFullLinksBytes = 64 << 20;
  const CurvePoint& last = points_.back();
  const CurvePoint& base = top_base(points_);
  // This is 0 at a constant bandwidth and 1 at a constant time. A falling bandwidth also counts.
  const double slope = std::abs(1 - std::log(last.measured.time_us / base.measured.time_us) /
                                        std::log(last.bytes / base.bytes));
  const double early = std::clamp(kFullLinksBytes, last.bytes, bytes);
  return early / last.bytes * std::pow(bytes / early, std::min(slope, 1.0));
}

bool Curve::reaches(double bytes) const {
  constexpr double kMostGain = 4;
  return bytes <= points_.back().bytes || possible_gain(bytes) <= kMostGain;
}

double Curve::time_at(double bytes) const {
  const auto right = std::ranges::lower_bound(points_, bytes, {}, &CurvePoint::bytes);
  if (right == points_.end()) {
    return above_points(points_, bytes);
  }
  return on_line(right == points_.begin() ? CurvePoint{0, {start_up_us_}} : *(right - 1), *right,
                 bytes);
}

Estimate Curve::estimate(double bytes) const {
  const double time = time_at(bytes);
  Estimate estimate{time, time, time, covers(bytes) ? Basis::between_sizes : Basis::beyond_sizes};
  const auto right = static_cast<std::size_t>(
      std::ranges::lower_bound(points_, bytes, {}, &CurvePoint::bytes) - points_.begin());
  if (right == points_.size()) {
    const CurvePoint& last = points_.back();
    estimate.allow_error(hold_out_error(right - 1));
    // A sweep that ends before the links are full says little of their rate.
    const double at_last_rate = last.measured.time_us * bytes / last.bytes;
    estimate.high_us = std::max(estimate.high_us, at_last_rate);
    estimate.low_us = std::min(estimate.low_us, at_last_rate / possible_gain(bytes));
  } else if (points_[right].bytes == bytes) {
    estimate = points_[right].measured;
  } else if (right == 0) {
    // Likewise, one that starts with large sizes says little of the start-up time.
    const CurvePoint& first = points_.front();
    const double first_step = points_[1].measured.time_us - first.measured.time_us;
    estimate.low_us = std::max(first.measured.time_us * bytes / first.bytes,
                               first.measured.time_us - 4 * first_step);
    estimate.high_us = first.measured.time_us;
    estimate.allow_error(hold_out_error(0));
  } else {
    estimate.allow_error(std::max(hold_out_error(right - 1), hold_out_error(right)));
    // Separate launches differ, which the points' own ranges show.
    for (const CurvePoint& point : {points_[right - 1], points_[right]}) {
      estimate.low_us =
          std::min(estimate.low_us, time * point.measured.low_us / point.measured.time_us);
      estimate.high_us =
          std::max(estimate.high_us, time * point.measured.high_us / point.measured.time_us);
    }
  }
  estimate.allow_error(usual_error_);
  return estimate;
}

}  // namespace collbench

// Time against size, on one number of ranks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace collbench {

// In the order of how far it strays from what was measured.
enum class Basis : std::uint8_t {
  measured,
  between_sizes,
  beyond_sizes,
  between_ranks,
  derived,
  beyond_ranks,
  beyond_one_count
};

std::string_view name_of(Basis basis);

// A time with its range.
struct Estimate {
  double time_us = 0;
  double low_us = 0;
  double high_us = 0;
  Basis basis = Basis::measured;

  // For calls that follow each other. Their errors tend the same way, so the ranges add too.
  void add(const Estimate& other, double times = 1);
  // An error is the logarithm of a ratio. The range grows to hold it.
  void allow_error(double error);
};

struct CurvePoint {
  double bytes = 0;
  Estimate measured;
};

class Curve {
 public:
  static constexpr std::size_t kFewestPoints = 3;
  // However smooth a curve is, the next launch will not repeat it exactly.
  static constexpr double kLeastError = 0.05;

  // The points have distinct sizes above zero, in order, and times above zero.
  Curve(int ranks, std::optional<int> nodes, std::vector<CurvePoint> points);

  int ranks() const { return ranks_; }
  std::optional<int> nodes() const { return nodes_; }
  const std::vector<CurvePoint>& points() const { return points_; }
  bool covers(double bytes) const {
    return bytes >= points_.front().bytes && bytes <= points_.back().bytes;
  }

  // Whether the curve has levelled off enough to say something of that size.
  bool reaches(double bytes) const;

  // The line fitted to the smallest sizes starts at this time; that of the largest has this slope.
  double start_up_us() const { return start_up_us_; }
  double us_per_byte() const { return us_per_byte_; }

  double time_at(double bytes) const;
  Estimate estimate(double bytes) const;

 private:
  // How far the others miss this point.
  double hold_out_error(std::size_t point) const;
  // By what factor the bandwidth may still rise between the largest size and this one.
  double possible_gain(double bytes) const;

  int ranks_;
  std::optional<int> nodes_;
  std::vector<CurvePoint> points_;
  double start_up_us_;
  double us_per_byte_;
  double usual_error_;
};

}  // namespace collbench

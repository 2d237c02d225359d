// Whether a case's time has changed. docs/compare.md gives the method and its reasons.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "collbench/results/statistics.hpp"

namespace collbench {

enum class Verdict : std::uint8_t { slower, faster, same, unclear };

std::string_view name_of(Verdict verdict);

// A case's times on one side of a comparison.
struct LaunchTimes {
  std::vector<double> times_us;    // One for each launch, above zero.
  std::optional<Interval> within;  // The median's interval, if there is only one launch.
};

struct Change {
  double old_us = 0;  // Each is the geometric mean of its launches.
  double new_us = 0;
  Interval interval;  // The ratio's 95% confidence interval.
  double p_value = 1;
  bool assumes_noise = false;
  Verdict verdict = Verdict::unclear;

  double ratio() const { return new_us / old_us; }
};

// The accepted risk of any false alarm among the cases of a comparison.
inline constexpr double kSignificance = 0.05;

// Fills in all but the verdict. `noise` is the standard deviation between launches that is assumed
// where there are too few to measure it. It and `threshold` are fractions: 0.05 is 5%.
Change estimate_change(const LaunchTimes& old_side, const LaunchTimes& new_side, double noise);

// The smallest slowdown of one case among `cases` that one launch a side can detect.
double least_visible_ratio(double noise, std::size_t cases);

// Judges all changes together by Holm's method, which keeps the risk of any false alarm at
// `significance`.
void give_verdicts(std::span<Change* const> changes, double threshold,
                   double significance = kSignificance);

}  // namespace collbench

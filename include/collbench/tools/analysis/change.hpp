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

// One side of a case.
struct LaunchTimes {
  std::vector<double> times_us;    // One for each launch, above zero.
  std::optional<Interval> within;  // Of a single launch.
};

struct Change {
  double old_us = 0;  // Geometric means.
  double new_us = 0;
  Interval interval;  // Of the ratio, at 95%.
  double chance = 1;  // Of so large a change if there is none.
  bool assumes_noise = false;
  Verdict verdict = Verdict::unclear;

  double ratio() const { return new_us / old_us; }
};

// The standard deviation between launches that is assumed where there are too few to measure it.
inline constexpr double kLargeCaseBytes = 8 << 20;
inline constexpr double kSmallCaseNoise = 0.35;
inline constexpr double kLargeCaseNoise = 0.15;

// Without a verdict. `noise` is a fraction, and so is `threshold`.
Change estimate_change(const LaunchTimes& old_side, const LaunchTimes& new_side, double noise);

// How much slower one of so many cases must be, for one launch a side to show it.
double least_visible_ratio(double noise, std::size_t cases);

// All at once, so that the chance of any false alarm stays at 5%.
void give_verdicts(std::span<Change* const> changes, double threshold);

}  // namespace collbench

#include "collbench/analysis/change.hpp"

#include "collbench/analysis/student.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace collbench {
namespace {

constexpr double kAlarmChance = 0.05;
// Launches that agree better than this do so by luck, or through a log's rounding.
constexpr double kLeastNoise = 0.003;
// With less, the t test can hardly confirm any change.
constexpr double kEnoughFreedom = 4;
constexpr double kKnownExactly = std::numeric_limits<double>::infinity();

// In logarithms: noise is a share of the time, and a doubling weighs as much as a halving.
struct LogTimes {
  double launches;
  double centre = 0;
  double variance = 0;  // Between launches.
  double within = 0;    // The variance of a single launch's own median.

  explicit LogTimes(const LaunchTimes& side) : launches(static_cast<double>(side.times_us.size())) {
    std::vector<double> logs(side.times_us.size());
    std::ranges::transform(side.times_us, logs.begin(), [](double time) { return std::log(time); });
    centre = mean(logs);
    if (logs.size() > 1) {
      variance = std::pow(std::max(standard_deviation(logs), kLeastNoise), 2);
    } else if (side.within) {
      within = std::pow(std::log(side.within->high / side.within->low) / (2 * 1.96), 2);
    }
  }
};

struct Uncertainty {
  double variance;  // Of the difference.
  double freedom;
};

// Welch's. A side with one launch borrows the other's variance.
Uncertainty measured_uncertainty(const LogTimes& one, const LogTimes& other) {
  if (one.launches == 1 || other.launches == 1) {
    const LogTimes& many = one.launches == 1 ? other : one;
    return {many.variance / many.launches + std::max(many.variance, one.within + other.within),
            many.launches - 1};
  }
  const double a = one.variance / one.launches;
  const double b = other.variance / other.launches;
  return {a + b, (a + b) * (a + b) / (a * a / (one.launches - 1) + b * b / (other.launches - 1))};
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 4> kNames{"slower", "faster", "same", "unclear"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

Change estimate_change(const LaunchTimes& old_side, const LaunchTimes& new_side, double noise) {
  const LogTimes before(old_side);
  const LogTimes after(new_side);
  const double difference = after.centre - before.centre;
  const auto chance_under = [&](const Uncertainty& uncertainty) {
    return two_sided_chance(difference / std::sqrt(uncertainty.variance), uncertainty.freedom);
  };
  const double assumed_variance = std::pow(std::log1p(std::max(noise, kLeastNoise)), 2);
  const Uncertainty assumed{
      assumed_variance * (1 / before.launches + 1 / after.launches) + before.within + after.within,
      kKnownExactly};
  const double freedom = before.launches + after.launches - 2;
  // So that a second launch never makes a large change harder to see, unless it is noisy.
  const bool assumes =
      freedom == 0 ||
      (freedom < kEnoughFreedom && std::max(before.variance, after.variance) <= assumed_variance &&
       chance_under(assumed) <
           std::min(kAlarmChance, chance_under(measured_uncertainty(before, after))));
  const Uncertainty uncertainty = assumes ? assumed : measured_uncertainty(before, after);
  // The cap keeps an interval that says nothing from overflowing.
  const double margin = std::min(
      critical_t(kAlarmChance, uncertainty.freedom) * std::sqrt(uncertainty.variance), 20.0);
  return {.old_us = before.launches == 1 ? old_side.times_us.front() : std::exp(before.centre),
          .new_us = after.launches == 1 ? new_side.times_us.front() : std::exp(after.centre),
          .interval = {std::exp(difference - margin), std::exp(difference + margin)},
          .chance = chance_under(uncertainty),
          .assumes_noise = assumes};
}

void give_verdicts(std::span<Change* const> changes, double threshold) {
  std::vector<Change*> surest_first(changes.begin(), changes.end());
  std::ranges::sort(surest_first, {}, &Change::chance);
  const double limit = 1 + threshold;
  auto remaining = static_cast<double>(changes.size());
  bool is_real = true;
  for (Change* const change : surest_first) {
    is_real = is_real && change->chance * remaining-- <= kAlarmChance;  // Holm's method.
    if (is_real && change->ratio() > limit) {
      change->verdict = Verdict::slower;
    } else if (is_real && change->ratio() < 1 / limit) {
      change->verdict = Verdict::faster;
    } else if (change->interval.high <= limit && change->interval.low >= 1 / limit) {
      change->verdict = Verdict::same;
    }
  }
}

}  // namespace collbench

#include "collbench/tools/analysis/change.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "collbench/tools/analysis/student.hpp"

namespace collbench {
namespace {

constexpr double kAlarmChance = 0.05;
// Launches that agree better than this do so by luck, or through a log's rounding.
constexpr double kLeastNoise = 0.003;
constexpr double kKnownExactly = std::numeric_limits<double>::infinity();

// In logarithms: noise is a share of the time, and a doubling weighs as much as a halving.
struct LogTimes {
  double launches;
  double centre = 0;
  Interval range;
  double variance = 0;  // Between launches.
  double within = 0;    // The variance of a single launch's own median.

  explicit LogTimes(const LaunchTimes& side) : launches(static_cast<double>(side.times_us.size())) {
    std::vector<double> logs(side.times_us.size());
    std::ranges::transform(side.times_us, logs.begin(), [](double time) { return std::log(time); });
    centre = mean(logs);
    range = {std::ranges::min(logs), std::ranges::max(logs)};
    if (logs.size() > 1) {
      variance = std::pow(std::max(standard_deviation(logs), kLeastNoise), 2);
    } else if (side.within) {
      within = std::pow(std::log(side.within->high / side.within->low) / (2 * 1.96), 2);
    }
  }
};

struct DifferenceTest {
  double chance = 1;
  double margin = 20;  // Of the interval. The cap keeps one that says nothing from overflowing.

  DifferenceTest() = default;
  DifferenceTest(double difference, double variance, double freedom)
      : chance(two_sided_chance(difference / std::sqrt(variance), freedom)) {
    margin = std::min(margin, critical_t(kAlarmChance, freedom) * std::sqrt(variance));
  }
};

// Welch's. A side with one launch borrows the other's variance.
DifferenceTest measured_test(const LogTimes& one, const LogTimes& other) {
  const double difference = other.centre - one.centre;
  if (one.launches == 1 || other.launches == 1) {
    const LogTimes& many = one.launches == 1 ? other : one;
    return {difference,
            many.variance / many.launches + std::max(many.variance, one.within + other.within),
            many.launches - 1};
  }
  const double a = one.variance / one.launches;
  const double b = other.variance / other.launches;
  return {difference, a + b,
          (a + b) * (a + b) / (a * a / (one.launches - 1) + b * b / (other.launches - 1))};
}

double variance_of_noise(double noise) {
  return std::pow(std::log1p(std::max(noise, kLeastNoise)), 2);
}

// Takes each side for one launch. With few launches or a noisy side, Welch's test can hardly
// confirm any change, and more launches must not hide what one a side would show.
DifferenceTest cautious_test(const LogTimes& faster, const LogTimes& slower, double noise) {
  const double assumed = variance_of_noise(noise);
  const double gap = (slower.variance > assumed ? slower.range.low : slower.centre) -
                     (faster.variance > assumed ? faster.range.high : faster.centre);
  if (gap < 0) {
    return {};
  }
  const double calmer = faster.launches == 1 || slower.launches == 1
                            ? faster.variance + slower.variance
                            : std::min(faster.variance, slower.variance);
  DifferenceTest test(gap, 2 * std::max(assumed, calmer) + faster.within + slower.within,
                      kKnownExactly);
  test.margin += slower.centre - faster.centre - gap;
  return test;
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
  const DifferenceTest cautious =
      difference < 0 ? cautious_test(after, before, noise) : cautious_test(before, after, noise);
  const bool is_single = before.launches + after.launches == 2;
  const DifferenceTest measured = is_single ? cautious : measured_test(before, after);
  const bool assumes =
      is_single || (cautious.chance < kAlarmChance && cautious.margin < measured.margin);
  const double margin = (assumes ? cautious : measured).margin;
  return {.old_us = before.launches == 1 ? old_side.times_us.front() : std::exp(before.centre),
          .new_us = after.launches == 1 ? new_side.times_us.front() : std::exp(after.centre),
          .interval = {std::exp(difference - margin), std::exp(difference + margin)},
          .chance = std::min(measured.chance, cautious.chance),
          .assumes_noise = assumes};
}

double least_visible_ratio(double noise, std::size_t cases) {
  return std::exp(critical_t(kAlarmChance / static_cast<double>(cases), kKnownExactly) *
                  std::sqrt(2 * variance_of_noise(noise)));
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

#include "collbench/tools/analysis/change.hpp"

#include <algorithm>
#include <array>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <limits>

#include "collbench/base/lists.hpp"

namespace collbench {
namespace {

// Launches that agree better than this do so by luck, or because a log rounded their times.
constexpr double kLeastNoise = 0.003;
// The degrees of freedom of a variance that is assumed, for which Student's t is the normal law.
constexpr double kKnownVariance = std::numeric_limits<double>::infinity();

// Long doubles would be slower, and one case with times of zero must not end a whole comparison.
using StudentsT = boost::math::students_t_distribution<
    double, boost::math::policies::policy<
                boost::math::policies::promote_double<false>,
                boost::math::policies::domain_error<boost::math::policies::ignore_error>>>;

double critical_t(double two_sided_p, double degrees_of_freedom) {
  return -quantile(StudentsT(degrees_of_freedom), two_sided_p / 2);
}

// One side's times as logarithms, because noise is a share of the time, and a doubling should weigh
// as much as a halving.
struct LogTimes {
  double launches;
  double centre = 0;
  Interval range;
  double variance = 0;  // Between launches.
  double within = 0;    // The variance of the median, if there is only one launch.

  explicit LogTimes(const LaunchTimes& side) : launches(static_cast<double>(side.times_us.size())) {
    const auto logs = mapped(side.times_us, [](double time) { return std::log(time); });
    centre = mean(logs);
    range = {std::ranges::min(logs), std::ranges::max(logs)};
    if (logs.size() > 1) {
      variance = std::pow(std::max(standard_deviation(logs), kLeastNoise), 2);
    } else if (side.within) {
      within = std::pow(std::log(side.within->high / side.within->low) / (2 * 1.96), 2);
    }
  }
};

struct TTest {
  double p_value = 1;
  double margin = 20;  // Half the interval's width. It is capped so that exp() cannot overflow.
};

TTest t_test(double difference, double variance, double degrees_of_freedom) {
  const double error = std::sqrt(variance);
  return {2 * cdf(StudentsT(degrees_of_freedom), -std::abs(difference) / error),
          std::min(TTest().margin, critical_t(kSignificance, degrees_of_freedom) * error)};
}

// A side with only one launch has no variance of its own, and is given that of the other side.
TTest welch_test(const LogTimes& one, const LogTimes& other) {
  const double difference = other.centre - one.centre;
  if (one.launches == 1 || other.launches == 1) {
    const LogTimes& many = one.launches == 1 ? other : one;
    const double single = std::max(many.variance, one.within + other.within);
    return t_test(difference, many.variance / many.launches + single, many.launches - 1);
  }
  const double a = one.variance / one.launches;
  const double b = other.variance / other.launches;
  return t_test(difference, a + b,
                (a + b) * (a + b) / (a * a / (one.launches - 1) + b * b / (other.launches - 1)));
}

double variance_of_noise(double noise) {
  return std::pow(std::log1p(std::max(noise, kLeastNoise)), 2);
}

// Welch's test can confirm hardly any change from few or erratic launches, even one that a single
// launch a side would show. This test treats each side as one launch with the assumed noise. A side
// that is noisier than that counts as its launch closest to the other side: against 100 us,
// launches of 300, 450 and 1200 us count as 300.
TTest assumed_noise_test(const LogTimes& faster, const LogTimes& slower, double noise) {
  const double assumed = variance_of_noise(noise);
  const double gap = (slower.variance > assumed ? slower.range.low : slower.centre) -
                     (faster.variance > assumed ? faster.range.high : faster.centre);
  if (gap < 0) {
    return {};
  }
  const double calmer = faster.launches == 1 || slower.launches == 1
                            ? faster.variance + slower.variance
                            : std::min(faster.variance, slower.variance);
  TTest test =
      t_test(gap, 2 * std::max(assumed, calmer) + faster.within + slower.within, kKnownVariance);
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
  const TTest assumed = difference < 0 ? assumed_noise_test(after, before, noise)
                                       : assumed_noise_test(before, after, noise);
  const bool is_single = before.launches + after.launches == 2;
  const TTest measured = is_single ? assumed : welch_test(before, after);
  const bool assumes =
      is_single || (assumed.p_value < kSignificance && assumed.margin < measured.margin);
  const double margin = (assumes ? assumed : measured).margin;
  return {.old_us = before.launches == 1 ? old_side.times_us.front() : std::exp(before.centre),
          .new_us = after.launches == 1 ? new_side.times_us.front() : std::exp(after.centre),
          .interval = {std::exp(difference - margin), std::exp(difference + margin)},
          .p_value = std::min(measured.p_value, assumed.p_value),
          .assumes_noise = assumes};
}

double least_visible_ratio(double noise, std::size_t cases) {
  return std::exp(critical_t(kSignificance / static_cast<double>(cases), kKnownVariance) *
                  std::sqrt(2 * variance_of_noise(noise)));
}

void give_verdicts(std::span<Change* const> changes, double threshold, double significance) {
  std::vector<Change*> by_p_value(changes.begin(), changes.end());
  std::ranges::sort(by_p_value, {}, &Change::p_value);
  const double limit = 1 + threshold;
  auto remaining = static_cast<double>(changes.size());
  bool is_significant = true;
  for (Change* const change : by_p_value) {
    is_significant = is_significant && change->p_value * remaining-- <= significance;
    if (is_significant && change->ratio() > limit) {
      change->verdict = Verdict::slower;
    } else if (is_significant && change->ratio() < 1 / limit) {
      change->verdict = Verdict::faster;
    } else if (change->interval.high <= limit && change->interval.low >= 1 / limit) {
      change->verdict = Verdict::same;
    }
  }
}

}  // namespace collbench

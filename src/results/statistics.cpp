#include "collbench/results/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace collbench {
namespace {

double middle_of(const std::vector<double>& sorted) {
  return std::midpoint(sorted[(sorted.size() - 1) / 2], sorted[sorted.size() / 2]);
}

// The number of samples below the true median is binomial(n, 1/2). This is the largest k for
// which the chance of fewer than k is at most 2.5%; the interval runs from the k-th smallest
// sample to the k-th largest.
std::size_t interval_rank(std::size_t samples) {
  const auto n = static_cast<double>(samples);
  // Terms more than ten standard deviations out add nothing.
  double k = std::max(0.0, std::floor(n / 2 - 5 * std::sqrt(n)));
  double term = std::exp(std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1) -
                         n * std::log(2.0));
  double tail = term;
  while (tail <= 0.025) {
    term *= (n - k) / (k + 1);
    tail += term;
    ++k;
  }
  return static_cast<std::size_t>(k);
}

}  // namespace

Summary summarize(std::vector<double> samples) {
  std::ranges::sort(samples);
  const std::size_t count = samples.size();
  Summary summary{.median = middle_of(samples),
                  .min = samples.front(),
                  .mean = std::clamp(mean(samples), samples.front(), samples.back()),
                  .p99 = samples[(99 * count + 99) / 100 - 1],
                  .max = samples.back()};
  if (const std::size_t rank = interval_rank(count); rank > 0) {
    summary.interval = Interval{samples[rank - 1], samples[count - rank]};
  }
  return summary;
}

double median(std::vector<double> samples) {
  const auto upper = samples.begin() + std::ssize(samples) / 2;
  std::nth_element(samples.begin(), upper, samples.end());
  return samples.size() % 2 == 1 ? *upper
                                 : std::midpoint(*std::max_element(samples.begin(), upper), *upper);
}

double mean(std::span<const double> samples) {
  return std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
}

double standard_deviation(std::span<const double> samples) {
  const double centre = mean(samples);
  double squares = 0;
  for (const double sample : samples) {
    squares += (sample - centre) * (sample - centre);
  }
  return std::sqrt(squares / static_cast<double>(samples.size() - 1));
}

}  // namespace collbench

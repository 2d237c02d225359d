#include "collbench/results/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <cmath>
#include <numeric>
#include <unordered_map>

namespace collbench {
namespace {

// The number of samples below the true median is binomial(n, 1/2). With k its 2.5% quantile, the
// 95% interval runs from the k-th smallest sample to the k-th largest. Boost finds a quantile by a
// search that takes longer than the rest of a summary, so each answer is kept.
std::size_t interval_rank(std::size_t samples) {
  namespace policies = boost::math::policies;
  using RoundUp = policies::policy<policies::discrete_quantile<policies::integer_round_up>>;
  thread_local std::unordered_map<std::size_t, std::size_t> known;
  const auto [entry, is_new] = known.try_emplace(samples);
  if (is_new) {
    const boost::math::binomial_distribution<double, RoundUp> below(static_cast<double>(samples));
    entry->second = static_cast<std::size_t>(quantile(below, 0.025));
  }
  return entry->second;
}

}  // namespace

Summary summarize(std::vector<double> samples) {
  std::ranges::sort(samples);
  const std::size_t count = samples.size();
  Summary summary{.median = std::midpoint(samples[(count - 1) / 2], samples[count / 2]),
                  .min = samples.front(),
                  .mean = std::clamp(mean(samples), samples.front(), samples.back()),
                  .p99 = samples[(99 * count + 99) / 100 - 1],
                  .max = samples.back()};
  if (const std::size_t rank = interval_rank(count); rank > 0) {
    summary.interval = Interval{samples[rank - 1], samples[count - rank]};
  }
  return summary;
}

std::optional<Speedup> speedup_of(const RoundTimes& one, const RoundTimes& over) {
  const std::vector<double>& rounds = one.rounds_us;
  if (rounds.empty() || rounds.size() != over.rounds_us.size() || std::ranges::min(rounds) <= 0) {
    return std::nullopt;
  }
  std::vector<double> ratios(rounds.size());
  std::ranges::transform(over.rounds_us, rounds, ratios.begin(), std::divides{});
  Speedup speedup{over.time_us / one.time_us, summarize(ratios).interval};
  // The factor comes from the two reported medians and not from the rounds' ratios, so the interval
  // may have to grow to hold it.
  if (speedup.interval) {
    speedup.interval = {std::min(speedup.interval->low, speedup.factor),
                        std::max(speedup.interval->high, speedup.factor)};
  }
  return speedup;
}

double median(std::vector<double> samples) {
  return boost::math::statistics::median(samples);
}

double mean(std::span<const double> samples) {
  return boost::math::statistics::mean(samples.begin(), samples.end());
}

double standard_deviation(std::span<const double> samples) {
  return std::sqrt(boost::math::statistics::sample_variance(samples.begin(), samples.end()));
}

}  // namespace collbench

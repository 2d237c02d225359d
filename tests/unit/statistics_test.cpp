#include "collbench/results/statistics.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "collbench/core/measure/stopping.hpp"
#include "collbench/results/metrics.hpp"

namespace collbench {
namespace {

std::vector<double> one_to(std::size_t count) {
  std::vector<double> samples(count);
  std::iota(samples.rbegin(), samples.rend(), 1.0);
  return samples;
}

TEST(Statistics, SummaryOfOneTo200) {
  const Summary summary = summarize(one_to(200));
  EXPECT_EQ(summary.median, 100.5);
  EXPECT_EQ(summary.mean, 100.5);
  EXPECT_EQ(summary.min, 1);
  EXPECT_EQ(summary.p99, 198);
  EXPECT_EQ(summary.max, 200);
  EXPECT_DOUBLE_EQ(standard_deviation(one_to(3)), 1);
}

TEST(Statistics, TheIntervalUsesTheBinomialRanks) {
  EXPECT_FALSE(summarize(one_to(1)).interval);
  EXPECT_FALSE(summarize(one_to(5)).interval);
  for (const auto& known : std::vector<std::pair<std::size_t, double>>{
           {6, 1}, {10, 2}, {20, 6}, {100, 40}, {1000, 469}, {100'000, 49'690}}) {
    const Interval interval = summarize(one_to(known.first)).interval.value();
    EXPECT_EQ(interval.low, known.second);
    EXPECT_EQ(interval.high, static_cast<double>(known.first) + 1 - known.second);
  }
}

TEST(Statistics, TheIntervalCoversTheMedianOfSkewedTimes) {
  std::mt19937 random(7);
  std::lognormal_distribution<double> time_with_median_one(0, 1);
  int covered = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<double> samples(30);
    for (double& sample : samples) {
      sample = time_with_median_one(random);
    }
    const Interval interval = summarize(samples).interval.value();
    covered += interval.low <= 1 && interval.high >= 1 ? 1 : 0;
  }
  EXPECT_GE(covered, 1880);
  EXPECT_LE(covered, 1960);
}

TEST(Metrics, UndefinedBandwidthsAreLeftOut) {
  const auto layout = std::make_shared<const Layout>();
  EXPECT_DOUBLE_EQ(bus_bandwidth({.ranks = 8, .bus_bytes = 7'000'000}, 100).value(), 70);
  EXPECT_FALSE(rate_metrics({.layout = layout, .ranks = 1, .bytes = 8}, 1)["busbw_GBps"]);
  EXPECT_FALSE(rate_metrics({.layout = layout, .ranks = 2, .bytes = 8}, 0)["algbw_GBps"]);
}

TEST(Stopping, AFixedCountIsOneBurst) {
  EXPECT_EQ(next_burst({.repeats = 3}, {}, 99), 3);
  EXPECT_EQ(next_burst({.repeats = 3}, one_to(3), 0), 0);
}

TEST(Stopping, AdaptiveTakesTenEvenWhenTimeIsUp) {
  EXPECT_EQ(next_burst({}, {}, 99), 10);
  EXPECT_EQ(next_burst({}, one_to(10), 99), 0);
}

TEST(Stopping, AdaptiveEndsOnceTheIntervalIsWithinTwoPercent) {
  std::vector<double> samples(10, 100);
  samples[0] = samples[1] = 101.9;
  EXPECT_EQ(next_burst({}, samples, 0.001), 0);
  samples[0] = samples[1] = 102.1;
  EXPECT_EQ(next_burst({}, samples, 0.001), 10);
  samples[0] = samples[1] = 97.9;
  EXPECT_EQ(next_burst({}, samples, 0.001), 10);
}

TEST(Stopping, TheLastBurstFitsTheTimeThatIsLeft) {
  EXPECT_EQ(next_burst({.min_time_seconds = 5}, one_to(100), 4), 25);
}

}  // namespace
}  // namespace collbench

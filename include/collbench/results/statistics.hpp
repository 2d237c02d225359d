#pragma once

#include <optional>
#include <span>
#include <vector>

namespace collbench {

inline constexpr double kIntervalTolerance = 0.02;

struct Interval {
  double low = 0;
  double high = 0;
};

struct Summary {
  double median = 0;
  double min = 0;
  double mean = 0;
  double p99 = 0;  // By nearest rank, so it is the maximum below 100 samples.
  double max = 0;
  // The median's 95% confidence interval, which assumes no distribution. It takes six samples.
  std::optional<Interval> interval;

  bool has_converged() const {
    return interval && interval->low >= median * (1 - kIntervalTolerance) &&
           interval->high <= median * (1 + kIntervalTolerance);
  }
};

// How many times as fast one thing is as another of the same rounds.
struct Speedup {
  double factor = 1;
  // At 95%, from the ratios within each round, in which drift cancels. It needs six rounds.
  std::optional<Interval> interval;

  bool is_clear_gain() const { return interval && interval->low > 1; }
  bool is_clear_loss() const { return interval && interval->high < 1; }
};

// A time, and what it was in each of some interleaved rounds.
struct RoundTimes {
  double time_us = 0;
  std::vector<double> rounds_us;
};

// Nothing if a time is zero, or if the two did not share their rounds.
std::optional<Speedup> speedup_of(const RoundTimes& one, const RoundTimes& over);

// These need at least one sample, and the standard deviation (with n - 1) needs two.
Summary summarize(std::vector<double> samples);
double median(std::vector<double> samples);
double mean(std::span<const double> samples);
double standard_deviation(std::span<const double> samples);

}  // namespace collbench

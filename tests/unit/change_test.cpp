#include "collbench/tools/analysis/change.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <random>
#include <span>
#include <vector>

#include "collbench/tools/analysis/shift.hpp"

namespace collbench {
namespace {

constexpr double kAssumedNoise = 0.15;

struct Simulation {
  std::size_t cases = 20;
  std::size_t old_launches = 5;
  std::size_t new_launches = 5;
  double noise = 0.02;
  double shared_noise = 0;  // What all the cases of a launch have in common.
  double first_case_ratio = 1;
  double threshold = 0.05;
};

struct Shares {
  double first_slower = 0;
  double other_moved = 0;  // Of the comparisons.
  double first_covered = 0;
  double others_same = 0;  // Of the cases.
};

class Launcher {
 public:
  std::vector<LaunchTimes> side(const Simulation& setup, std::size_t launches, double first_ratio) {
    std::vector<LaunchTimes> cases(setup.cases);
    for (std::size_t launch = 0; launch < launches; ++launch) {
      const double shared = setup.shared_noise * normal();
      for (std::size_t each = 0; each < setup.cases; ++each) {
        cases[each].times_us.push_back((each == 0 ? first_ratio : 1) *
                                       std::exp(shared + setup.noise * normal()));
      }
    }
    return cases;
  }

 private:
  // The standard library's distributions differ between its versions.
  double normal() {
    const auto uniform = [&] { return (static_cast<double>(bits_()) + 0.5) / 4294967296.0; };
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  std::mt19937 bits_{1};
};

Shares simulate(const Simulation& setup) {
  constexpr int kComparisons = 1000;
  Launcher launcher;
  Shares shares;
  for (int comparison = 0; comparison < kComparisons; ++comparison) {
    const auto before = launcher.side(setup, setup.old_launches, 1);
    const auto after = launcher.side(setup, setup.new_launches, setup.first_case_ratio);
    std::vector<Change> changes(setup.cases);
    std::vector<Change*> all;
    for (std::size_t each = 0; each < setup.cases; ++each) {
      all.push_back(&(changes[each] = estimate_change(before[each], after[each], kAssumedNoise)));
    }
    give_verdicts(all, setup.threshold);
    const auto others = std::span(changes).subspan(setup.first_case_ratio == 1 ? 0 : 1);
    const Interval& first = changes[0].interval;
    shares.first_slower += changes[0].verdict == Verdict::slower ? 1 : 0;
    shares.first_covered +=
        first.low <= setup.first_case_ratio && setup.first_case_ratio <= first.high ? 1 : 0;
    shares.other_moved +=
        std::ranges::any_of(others,
                            [](const Change& each) { return each.verdict <= Verdict::faster; })
            ? 1
            : 0;
    shares.others_same +=
        static_cast<double>(std::ranges::count(others, Verdict::same, &Change::verdict)) /
        static_cast<double>(others.size());
  }
  for (double* share :
       {&shares.first_slower, &shares.other_moved, &shares.first_covered, &shares.others_same}) {
    *share /= kComparisons;
  }
  std::printf("slower %.3f, false alarms %.3f, covered %.3f, same %.3f\n", shares.first_slower,
              shares.other_moved, shares.first_covered, shares.others_same);
  return shares;
}

// The share of comparisons with a shift, when every case's new time is `ratio` times its old one.
double share_shifted(const Simulation& setup, double ratio, const LaunchNoise& noise) {
  constexpr int kComparisons = 1000;
  Launcher launcher;
  double shifted = 0;
  for (int comparison = 0; comparison < kComparisons; ++comparison) {
    const auto before = launcher.side(setup, setup.old_launches, 1);
    const auto after = launcher.side(setup, setup.new_launches, 1);
    const auto cases = mapped(numbers_below(setup.cases), [&](std::size_t each) {
      return PairedTimes{"allreduce", 1024, before[each].times_us,
                         mapped(after[each].times_us, [&](double time) { return ratio * time; })};
    });
    shifted += find_shifts(cases, noise, setup.threshold).empty() ? 0 : 1;
  }
  return shifted / kComparisons;
}

// Launches at exp(-0.1) and exp(0.1) have a variance of 0.02 in logarithms, so two such sides
// differ with a standard error of sqrt(0.02), at two degrees of freedom. The tables give t
// = 4.3027.
TEST(Change, MatchesTheTablesOfStudentsT) {
  const double error = std::sqrt(0.02);
  const double shift = 4.302653 * error;
  const Change change = estimate_change({{std::exp(-0.1), std::exp(0.1)}},
                                        {{std::exp(shift - 0.1), std::exp(shift + 0.1)}}, 10);
  EXPECT_NEAR(change.p_value, 0.05, 1e-6);
  EXPECT_NEAR(change.interval.low, 1, 1e-6);
  EXPECT_NEAR(std::log(change.interval.high), 2 * shift, 1e-6);
}

TEST(Change, AssumedNoiseMatchesTheTablesOfTheNormalDistribution) {
  const double error = std::numbers::sqrt2 * std::log(1.1);
  EXPECT_NEAR(std::log(least_visible_ratio(0.1, 1)) / error, 1.959964, 1e-6);
  EXPECT_NEAR(std::log(least_visible_ratio(0.1, 50)) / error, 3.290527, 1e-6);
  EXPECT_NEAR(estimate_change({{1}}, {{std::exp(2.575829 * error)}}, 0.1).p_value, 0.01, 1e-6);
  EXPECT_DOUBLE_EQ(estimate_change({{1}}, {{1}}, 0.1).p_value, 1);
}

TEST(Change, AnIntervalOfZeroTimesIsUnclear) {
  Change change = estimate_change({{1}, Interval{0, 0}}, {{2}}, kAssumedNoise);
  give_verdicts(std::array{&change}, 0.05);
  EXPECT_EQ(change.verdict, Verdict::unclear);
}

TEST(Change, RarelyAlarmsWhenNothingChanged) {
  const Shares shares = simulate({});
  EXPECT_LE(shares.other_moved, 0.05);
  EXPECT_GE(shares.others_same, 0.75);
}

TEST(Change, CatchesOneCaseThatIsATenthSlower) {
  const Shares shares = simulate({.first_case_ratio = 1.1});
  EXPECT_GE(shares.first_slower, 0.90);
  EXPECT_LE(shares.other_moved, 0.05);
  EXPECT_NEAR(shares.first_covered, 0.95, 0.025);
}

TEST(Change, CatchesItWhenTheNoiseIsCommonToALaunch) {
  const Shares shares = simulate({.noise = 0.002, .shared_noise = 0.02, .first_case_ratio = 1.1});
  EXPECT_GE(shares.first_slower, 0.90);
  EXPECT_LE(shares.other_moved, 0.05);
}

// Here the threshold is no help, and only the control across cases holds the alarms down.
TEST(Change, RarelyAlarmsOnANoisyMachine) {
  EXPECT_LE(simulate({.noise = 0.3, .threshold = 0}).other_moved, 0.05);
  EXPECT_LE(simulate({.old_launches = 3, .new_launches = 3, .noise = 0.2}).other_moved, 0.05);
  EXPECT_LE(simulate({.old_launches = 8, .new_launches = 1, .noise = 0.3}).other_moved, 0.07);
  EXPECT_LE(simulate({.old_launches = 1, .new_launches = 1, .noise = 0.13}).other_moved, 0.05);
}

TEST(Change, ASecondLaunchDoesNotHideALargeChange) {
  for (const std::size_t launches : {1U, 2U, 3U}) {
    EXPECT_GE(simulate({.old_launches = launches, .new_launches = launches, .first_case_ratio = 2})
                  .first_slower,
              0.99);
  }
}

TEST(Change, MoreLaunchesDoNotHideWhatOneWouldShow) {
  const double ratio = 1.25 * least_visible_ratio(kAssumedNoise, 60);
  const double with_one = simulate({60, 1, 1, 0.08, 0, ratio}).first_slower;
  EXPECT_GE(with_one, 0.95);
  for (const std::size_t old_launches : {3U, 5U}) {
    for (const std::size_t new_launches : {1U, 3U}) {
      EXPECT_GE(simulate({60, old_launches, new_launches, 0.08, 0, ratio}).first_slower,
                with_one - 0.02);
    }
  }
}

TEST(Change, SlowAndErraticIsSlower) {
  Change change = estimate_change({{100, 101, 99}}, {{300, 450, 1200}}, kAssumedNoise);
  give_verdicts(std::array{&change}, 0.05);
  EXPECT_EQ(change.verdict, Verdict::slower);
  EXPECT_GT(change.interval.low, 1.05);
}

TEST(Change, ARealChangeBelowTheThresholdIsTheSame) {
  Change change =
      estimate_change({{100, 100.1, 99.9, 100}}, {{102, 102.1, 101.9, 102}}, kAssumedNoise);
  give_verdicts(std::array{&change}, 0.05);
  EXPECT_GT(change.interval.low, 1);
  EXPECT_EQ(change.verdict, Verdict::same);
}

TEST(Change, AShiftShowsThroughNoiseThatHidesEveryCase) {
  const LaunchNoise noise{.small_case = 0.35, .whole_run = 0.02};
  EXPECT_GE(share_shifted({100, 1, 1, 0.04, 0.003}, 1.1, noise), 0.95);
  EXPECT_LE(share_shifted({100, 1, 1, 0.04, 0.003}, 1, noise), 0.01);
  EXPECT_LE(share_shifted({6, 1, 1, 0.3}, 1, noise), 0.02);
}

TEST(Change, ManyCasesOfOneLaunchAreNotManyLaunches) {
  for (const std::size_t launches : {1U, 2U, 5U}) {
    EXPECT_LE(share_shifted({100, launches, launches, 0.01, 0.3}, 1, {.small_case = 0.35}), 0.025);
  }
}

}  // namespace
}  // namespace collbench

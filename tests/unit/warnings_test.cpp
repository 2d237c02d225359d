#include "collbench/results/warnings.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

namespace collbench {
namespace {

// Times around 100 us that end `growth` times as long as they start.
std::vector<std::string> warnings_for(int repeats, double noise, double growth, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::lognormal_distribution<double> factor(0, noise);
  CaseRecord result{.name = "case"};
  for (int repeat = 0; repeat < repeats; ++repeat) {
    result.samples_us.push_back(100 * factor(random) * (1 + (growth - 1) * repeat / repeats));
  }
  std::vector<std::string> kinds;
  for (const Warning& warning : warnings_about(result)) {
    kinds.push_back(warning.kind);
  }
  return kinds;
}

TEST(Warnings, AWideOrMissingIntervalDidNotConverge) {
  EXPECT_THAT(warnings_for(100, 0.02, 1), testing::IsEmpty());
  EXPECT_THAT(warnings_for(20, 0.2, 1), testing::ElementsAre("unconverged"));
  EXPECT_THAT(warnings_for(5, 0.001, 1), testing::ElementsAre("unconverged"));
}

TEST(Warnings, DriftShowsInEitherDirectionFromTenRepeats) {
  EXPECT_THAT(warnings_for(10, 0.001, 1.3), testing::Contains("drift"));
  EXPECT_THAT(warnings_for(200, 0.05, 0.7), testing::Contains("drift"));
  EXPECT_THAT(warnings_for(2000, 0.01, 1.05), testing::IsEmpty());
}

TEST(Warnings, AStallIsBothLongAndFarFromTheMedian) {
  const auto stall_in = [](double usual_us, double slowest_us) {
    return stall_warning({.name = "case", .samples_us = {usual_us, slowest_us, usual_us}});
  };
  EXPECT_EQ(stall_in(1000, 2e6).value().message,
            "repeat 2 stalled: it took 2.000 s, or 2000 times the median");
  EXPECT_FALSE(stall_in(10, 9e4));
  EXPECT_FALSE(stall_in(1e4, 9e5));
}

TEST(Warnings, NoiseAloneIsRarelyTakenForDrift) {
  for (const int repeats : {10, 40, 160}) {
    std::ptrdiff_t alarms = 0;
    for (unsigned seed = 0; seed < 500; ++seed) {
      alarms += std::ranges::count(warnings_for(repeats, 0.3, 1, seed), "drift");
    }
    EXPECT_LE(alarms, 10) << repeats;
  }
}

}  // namespace
}  // namespace collbench

#include <gtest/gtest.h>

#include "collbench/results/result.hpp"

namespace collbench {
namespace {

Metrics figures_for(double comm_us, double together_us) {
  const CaseId id{.layout = std::make_shared<const Layout>()};
  return with_separate_runs({.id = id, .time_us = together_us, .computing_us = 108},
                            {.id = id, .time_us = comm_us},
                            {.id = id, .time_us = 100, .computing_us = 90})
      .metrics;
}

TEST(OverlapFigures, FollowFromTheThreeTimes) {
  const Metrics figures = figures_for(80, 120);
  EXPECT_EQ(figures["exposed_us"], 20);
  EXPECT_EQ(figures["overlap_pct"], 75);
  EXPECT_EQ(figures["compute_slowdown"], 1.2);
}

TEST(OverlapFigures, ShowALossButNoGainFromNoise) {
  EXPECT_EQ(figures_for(80, 200)["exposed_us"], 100);
  EXPECT_EQ(figures_for(80, 200)["overlap_pct"], 0);
  EXPECT_EQ(figures_for(80, 99)["exposed_us"], 0);
  EXPECT_EQ(figures_for(80, 99)["overlap_pct"], 100);
  EXPECT_FALSE(figures_for(0, 100)["overlap_pct"]);
}

}  // namespace
}  // namespace collbench

#include "collbench/results/overlap.hpp"

#include <gtest/gtest.h>

namespace collbench {
namespace {

OverlapFigures figures_for(double comm_us, double together_us) {
  return overlap_figures({.samples_us = {together_us},
                          .computing_us = 108,
                          .overlap = Overlap{{comm_us}, {100}, 90}})
      .value();
}

TEST(OverlapFigures, FollowFromTheThreeTimes) {
  const OverlapFigures figures = figures_for(80, 120);
  EXPECT_EQ(figures.exposed_us, 20);
  EXPECT_EQ(figures.hidden_percent, 75);
  EXPECT_EQ(figures.compute_slowdown, 1.2);
}

TEST(OverlapFigures, ShowALossButNoGainFromNoise) {
  EXPECT_EQ(figures_for(80, 200).exposed_us, 100);
  EXPECT_EQ(figures_for(80, 200).hidden_percent, 0);
  EXPECT_EQ(figures_for(80, 99).exposed_us, 0);
  EXPECT_EQ(figures_for(80, 99).hidden_percent, 100);
  EXPECT_FALSE(figures_for(0, 100).hidden_percent);
}

}  // namespace
}  // namespace collbench

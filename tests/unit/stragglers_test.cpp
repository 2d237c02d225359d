#include "collbench/results/stragglers.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

namespace collbench {
namespace {

// 20 batches that end 1000 us after the last rank arrives.
Arrivals arrivals_with(const std::vector<double>& delays_us, double noise_us = 5,
                       unsigned seed = 1) {
  std::mt19937 random(seed);
  std::exponential_distribution<double> noise(1 / noise_us);
  Arrivals arrivals;
  for (std::size_t rank = 0; rank < delays_us.size(); ++rank) {
    arrivals.ranks.push_back({static_cast<int>(rank)});
  }
  for (int batch = 0; batch < 20; ++batch) {
    double last = 0;
    for (RankArrivals& each : arrivals.ranks) {
      const double delay = delays_us[static_cast<std::size_t>(each.rank)];
      last = std::max(last, each.arrived_us.emplace_back(1e6 * batch + delay + noise(random)));
    }
    for (RankArrivals& each : arrivals.ranks) {
      each.finished_us.push_back(last + 1000);
    }
  }
  return arrivals;
}

std::vector<int> named_in(const Arrivals& arrivals) {
  std::vector<RankTimes> times(arrivals.ranks.size());
  std::vector<int> ranks;
  for (const Straggler& each : find_stragglers(arrivals, times)) {
    ranks.push_back(each.rank);
  }
  return ranks;
}

TEST(Stragglers, ALateRankOrAWholeLateHost) {
  EXPECT_THAT(named_in(arrivals_with({0, 400})), testing::ElementsAre(1));
  EXPECT_THAT(named_in(arrivals_with({400, 400, 0, 0})), testing::ElementsAre(0, 1));
  EXPECT_THAT(named_in(arrivals_with({0, 400, 400, 400})), testing::IsEmpty());
}

TEST(Stragglers, SeventeenLateBatchesOfTwentyAreEnoughInAnyOrder) {
  std::vector<int> is_late(20, 1);
  std::fill_n(is_late.begin(), 3, 0);
  do {
    Arrivals arrivals = arrivals_with({0, 400});
    for (std::size_t batch = 0; batch < is_late.size(); ++batch) {
      arrivals.ranks[1].arrived_us[batch] -= is_late[batch] == 1 ? 0 : 400;
    }
    ASSERT_THAT(named_in(arrivals), testing::ElementsAre(1));
  } while (std::ranges::next_permutation(is_late).found);
}

TEST(Stragglers, ADelayMustMatterBesideTheBatchTheLaunchAndTheClocksError) {
  EXPECT_THAT(named_in(arrivals_with({0, 100})), testing::IsEmpty());
  Arrivals arrivals = arrivals_with({0, 400});
  arrivals.launch_us = 500;
  EXPECT_THAT(named_in(arrivals), testing::IsEmpty());
  arrivals.launch_us = 0;
  arrivals.clock_error_us = 250;
  EXPECT_THAT(named_in(arrivals), testing::IsEmpty());
}

TEST(Stragglers, MoreIsNeededWhereRanksWaitForCores) {
  Arrivals slightly = arrivals_with({0, 400});
  Arrivals greatly = arrivals_with({0, 4000});
  slightly.is_oversubscribed = greatly.is_oversubscribed = true;
  EXPECT_THAT(named_in(slightly), testing::IsEmpty());
  EXPECT_THAT(named_in(greatly), testing::ElementsAre(1));
}

TEST(Stragglers, ARankThatFinishesLateCountsOnlyIfAllHaveTheSameWork) {
  Arrivals arrivals = arrivals_with({0, 0, 0});
  for (double& finish : arrivals.ranks[1].finished_us) {
    finish += 2000;
  }
  EXPECT_THAT(named_in(arrivals), testing::ElementsAre(1));
  arrivals.is_symmetric = false;
  EXPECT_THAT(named_in(arrivals), testing::IsEmpty());
}

TEST(Stragglers, NoiseOfAnySizeNamesNobody) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    EXPECT_THAT(named_in(arrivals_with(std::vector<double>(2 + seed % 7), 50.0 * (seed + 1), seed)),
                testing::IsEmpty());
  }
}

}  // namespace
}  // namespace collbench

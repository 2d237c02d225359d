#include "collbench/results/ranking.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "collbench/core/measure/race.hpp"

namespace collbench {
namespace {

using testing::HasSubstr;

// Six rounds, in which the machine slows to a third of its speed.
CaseRecord drifting(const std::string& strategy, std::size_t number, double factor) {
  std::vector<double> rounds{100, 140, 180, 220, 260, 300};
  for (double& round : rounds) {
    round *= factor;
  }
  CaseRecord record{.id = {.collective = "allreduce",
                           .layout = std::make_shared<const Layout>(Layout{"large", {1 << 20}}),
                           .dtype = "float16",
                           .strategy = strategy,
                           .tensor_bytes = 2 << 20},
                    .number = number,
                    .samples_us = rounds,
                    .round_median_us = rounds};
  summarize_samples(record);
  return record;
}

std::string advice_for(std::vector<CaseRecord> results, std::size_t favourite) {
  rank_results(results);
  return ranking_text(results, Search{.favourite = favourite});
}

TEST(Ranking, DriftDoesNotHideASteadyLead) {
  std::vector results{drifting("grouped", 0, 1.05), drifting("flat", 1, 1),
                      CaseRecord{.name = "failed", .status = CaseStatus::failed}};
  rank_results(results);
  EXPECT_EQ(results[1].metrics["place"], 1);
  EXPECT_EQ(results[0].metrics["place"], 2);
  EXPECT_DOUBLE_EQ(results[0].metrics["ratio_to_best"].value(), 1.05);
  EXPECT_FALSE(results[0].within_noise_of_best);
  EXPECT_FALSE(results[2].metrics["place"]);
}

TEST(Ranking, ALeadThatIsLostInOneOfSixRoundsIsNoise) {
  std::vector results{drifting("grouped", 0, 1.05), drifting("flat", 1, 1)};
  results[1].round_median_us[0] = 110;
  EXPECT_THAT(advice_for(results, 1), HasSubstr("use       --strategy grouped\n  gain      none"));
  rank_results(results);
  EXPECT_TRUE(results[0].within_noise_of_best);
}

TEST(Ranking, AWideGapWithAStalledRoundIsNoTie) {
  std::vector results{drifting("grouped", 0, 4), drifting("flat", 1, 1)};
  results[1].round_median_us[3] = 6000;
  EXPECT_THAT(advice_for(results, 1), HasSubstr("4.00x           0 B       0%  unclear"));
}

TEST(Ranking, ATimeOfZeroGivesNoRatio) {
  std::vector results{drifting("grouped", 0, 1), drifting("flat", 1, 0)};
  rank_results(results);
  EXPECT_FALSE(results[0].metrics["ratio_to_best"]);
  EXPECT_THAT(advice_for(results, 1), HasSubstr("gain      none"));
}

TEST(Advice, AFavouriteThatFreshSamplesRefuteIsNotPicked) {
  EXPECT_THAT(advice_for({drifting("grouped", 0, 1), drifting("flat", 1, 1.2)}, 1),
              HasSubstr("use       --strategy grouped\n  gain      none"));
}

TEST(Advice, ATieGoesToTheSimplerLaunch) {
  EXPECT_THAT(advice_for({drifting("grouped", 0, 1), drifting("flat", 1, 1)}, 1),
              HasSubstr("use       --strategy grouped\n"));
}

TEST(Advice, AReferenceIsShownButNeverPicked) {
  std::vector results{drifting("grouped", 0, 2), drifting("flat", 1, 1),
                      drifting("contiguous", 2, 0.5)};
  results[1].id.settings = {{"streams", "2"}, {"graph", "1"}};
  results[2].is_reference = true;
  const std::string text = advice_for(results, 1);
  EXPECT_THAT(text, HasSubstr("use       --strategy flat --streams 2 --graph\n  gain      2.00x"));
  EXPECT_THAT(text, HasSubstr("stored flat; 4.00x"));
}

TEST(Advice, NoBucketOrFloorIsAdvisedThatIsNotClearlyFaster) {
  std::vector results{drifting("grouped", 0, 1), drifting("bucketed", 1, 1.5),
                      drifting("contiguous", 2, 1)};
  results[1].id.set("bucket", "512K");
  results[2].is_reference = true;
  EXPECT_THAT(advice_for(results, 0), testing::EndsWith("faster than grouped beyond noise\n"));
}

TEST(Advice, OrderedLaunchesCanHaveAddedAtMostTheBaselinesLaunchTime) {
  std::vector results{drifting("grouped", 0, 2), drifting("flat", 1, 1)};
  const Search ordered{.favourite = 1, .orders_launches = true};
  results[0].launch_us = 100;
  EXPECT_THAT(ranking_text(results, ordered), HasSubstr("the gain is at least 1.50x"));
  results[0].launch_us = 250;
  EXPECT_THAT(ranking_text(results, ordered), HasSubstr("could be the whole gain"));
}

TEST(Advice, ABucketSizeIsGivenInEachFrameworksUnit) {
  std::vector results{drifting("grouped", 0, 2), drifting("bucketed", 1, 1)};
  results[1].id.set("bucket", "512K");
  const std::string text = advice_for(results, 1);
  EXPECT_THAT(text, HasSubstr("--strategy bucketed --bucket-size 512K"));
  EXPECT_THAT(text, HasSubstr("bucket_cap_mb=0.5 (PyTorch DDP), reduce_bucket_size=262144 "));
  EXPECT_THAT(text, testing::Not(HasSubstr("one bucket")));
  results[1].id.settings = {{"bucket", "2M"}};
  EXPECT_THAT(advice_for(results, 1), HasSubstr("fits in one bucket"));
}

TEST(Search, ClearLosersGoAtOnceAndCloseOnesLater) {
  const std::vector<double> scores{130, 100, 900, 101};
  EXPECT_THAT(survivors_of(scores, 0), testing::ElementsAre(1, 3, 0));
  EXPECT_THAT(survivors_of(scores, 4), testing::ElementsAre(1, 3));
  EXPECT_THAT(survivors_of(scores, 9), testing::ElementsAre(1));
}

TEST(Search, AScoreIsAGeometricMeanWeightedByRepeats) {
  EXPECT_DOUBLE_EQ(search_score(std::vector{10.0, 80.0}) / search_score(std::vector{10.0, 10.0}),
                   4);
  EXPECT_EQ(search_score(std::vector{0.0, 5.0}), 0);
}

}  // namespace
}  // namespace collbench

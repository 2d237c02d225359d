#include "collbench/backends/nccl/gpu_assignment.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace collbench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(GpuAssignment, FollowsTheLocalRankOnEachHost) {
  const GpuAssignment assignment = assign_gpus({{"a", 0, {"A0", "A1"}},
                                                {"b", 0, {"B0", "B1"}},
                                                {"a", 1, {"A0", "A1"}},
                                                {"b", 1, {"B0", "B1"}}},
                                               false);
  EXPECT_THAT(assignment.devices, ElementsAre(0, 0, 1, 1));
  EXPECT_FALSE(assignment.shared);
}

TEST(GpuAssignment, TakesTheOnlyVisibleGpu) {
  EXPECT_THAT(assign_gpus({{"a", 0, {"A0"}}, {"a", 1, {"A1"}}}, false).devices, ElementsAre(0, 0));
}

TEST(GpuAssignment, SharesOnlyWhenAllowed) {
  const std::vector<RankGpus> ranks{
      {"a", 0, {"A0", "A1"}}, {"a", 1, {"A0", "A1"}}, {"a", 2, {"A0", "A1"}}};
  EXPECT_THAT(assign_gpus(ranks, false).problem.value().text(),
              testing::StartsWith(
                  "too few GPUs: ranks 0,2 on a would share A0, as the 3 ranks on a see 2 GPUs"));
  EXPECT_THAT(assign_gpus(ranks, true).devices, ElementsAre(0, 1, 0));
  EXPECT_TRUE(assign_gpus(ranks, true).shared);
}

TEST(GpuAssignment, FollowsWishesAndKnowsAGpuByItsUuid) {
  std::vector<RankGpus> ranks{{"a", 0, {"A0", "A1"}, "", 1}, {"a", 1, {"A0", "A1"}, "", 0}};
  EXPECT_THAT(assign_gpus(ranks, false).devices, ElementsAre(1, 0));
  ranks[1].uuids = {"A1"};
  EXPECT_THAT(assign_gpus(ranks, false).problem.value().text(),
              HasSubstr("two ranks on one GPU: ranks 0-1 on a would share A1"));
  ranks[1].wanted = 1;
  EXPECT_THAT(assign_gpus(ranks, true).problem.value().text(),
              HasSubstr("rank 1 was given device 1 and sees 1 GPU"));
}

TEST(GpuAssignment, NamesEveryRankWithoutAGpu) {
  EXPECT_THAT(assign_gpus({{"a", 0, {"A0"}}, {"b", 0, {}, "no driver"}, {"b", 1}, {"c", 0}}, true)
                  .problem.value()
                  .text(),
              HasSubstr("none for ranks 1-2 on b, rank 3 on c: no driver"));
}

}  // namespace
}  // namespace collbench

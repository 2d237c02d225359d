#include "collbench/nccl/gpu_assignment.hpp"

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
  EXPECT_THAT(assign_gpus(ranks, false).problem.value(),
              HasSubstr("ranks 0 and 2 would share one on a"));
  EXPECT_THAT(assign_gpus(ranks, true).devices, ElementsAre(0, 1, 0));
  EXPECT_TRUE(assign_gpus(ranks, true).shared);
}

TEST(GpuAssignment, NamesARankWithoutAGpu) {
  EXPECT_THAT(assign_gpus({{"a", 0, {"A0"}}, {"b", 0, {}, "no driver"}}, true).problem.value(),
              HasSubstr("rank 1 (b) has no GPU, though other ranks do: no driver"));
}

}  // namespace
}  // namespace collbench

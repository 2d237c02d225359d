#include "collbench/runtime/host/cores.hpp"

#include <gtest/gtest.h>

namespace collbench {
namespace {

CoreUse first_rank_among(const std::vector<CoreSet>& machine) {
  return core_use(machine.front(), machine, 4);
}

TEST(Cores, TwoRanksOnOneCoreAreOversubscribedWhateverElseIsFree) {
  EXPECT_TRUE(first_rank_among({{0}, {0}, {1, 2, 3}}).is_oversubscribed());
  EXPECT_TRUE(first_rank_among({{0, 1}, {1, 2}, {0, 2}, {0, 1}}).is_oversubscribed());
  EXPECT_FALSE(first_rank_among({{0, 1}, {0, 1}, {2, 3}, {2, 3}}).is_oversubscribed());
}

TEST(Cores, ARankIsBoundIfItIsKeptFromSomeOfTheOthersCores) {
  EXPECT_FALSE(first_rank_among({{0}, {1}}).unbound);
  EXPECT_FALSE(first_rank_among({{0, 1}, {0, 1}, {2, 3}, {2, 3}}).unbound);
  EXPECT_FALSE(first_rank_among({{0, 1}}).unbound);
  EXPECT_TRUE(first_rank_among({{0, 1}, {0, 1}}).unbound);
  EXPECT_TRUE(first_rank_among({{0, 1, 2, 3}}).unbound);
}

}  // namespace
}  // namespace collbench

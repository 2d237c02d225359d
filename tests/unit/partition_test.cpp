#include "collbench/core/workload/partition.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

using Groups = std::vector<std::vector<int>>;

Groups groups(std::string_view text, const std::vector<int>& nodes = {0, 0, 0, 3, 3, 3}) {
  return make_partition(parse_groups(text), nodes).groups;
}

TEST(Partition, OnTwoHostsOfThreeRanks) {
  EXPECT_EQ(groups("Node"), (Groups{{0, 1, 2}, {3, 4, 5}}));
  EXPECT_EQ(groups("rail"), (Groups{{0, 3}, {1, 4}, {2, 5}}));
  EXPECT_EQ(groups("size:2"), (Groups{{0, 1}, {2, 3}, {4, 5}}));
  EXPECT_EQ(groups("stride:2"), (Groups{{0, 2, 4}, {1, 3, 5}}));
  EXPECT_EQ(groups("4, 1"), (Groups{{4, 1}}));
}

TEST(Partition, FollowsHostsWhenRanksAreDealtRoundThem) {
  EXPECT_EQ(groups("node", {0, 1, 0, 1}), (Groups{{0, 2}, {1, 3}}));
  EXPECT_EQ(groups("rail", {0, 1, 0, 1}), (Groups{{0, 1}, {2, 3}}));
}

TEST(Partition, RefusesWhatDoesNotGiveEqualGroups) {
  for (const auto& bad : std::vector<std::pair<std::string, std::string>>{
           {"node", "different sizes (ranks 0-1; rank 2)"},
           {"rail", "different sizes"},
           {"size:2", "does not divide"},
           {"stride:0", "K from 1"},
           {"0,3", "no rank 3"},
           {"1,1", "twice"},
           {"", "use node"}}) {
    EXPECT_THAT(
        [&] {
          groups(bad.first, {0, 0, 2});
        },
        testing::ThrowsMessage<InputError>(testing::HasSubstr(bad.second)));
  }
}

TEST(Text, ListsRanksAsRanges) {
  EXPECT_EQ(list_ranks({3}), "rank 3");
  EXPECT_EQ(list_ranks({0, 1, 2, 5, 4}), "ranks 0-2,5,4");
}

}  // namespace
}  // namespace collbench

#include "collbench/runtime/watchdog/hang.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

namespace collbench {
namespace {

// Two ranks a host.
std::vector<std::string> hosts_for(std::size_t ranks) {
  std::vector<std::string> hosts;
  while (hosts.size() < ranks) {
    hosts.push_back("host-" + std::to_string(hosts.size() / 2 + 1));
  }
  return hosts;
}

RankStatus polling_at(std::uint64_t checkpoints, Point point = Point::wait) {
  return {{.checkpoints = checkpoints, .point = point, .uses_cpu = true}, "the warm-up"};
}

TEST(Hang, SilenceComesBeforeBeingBehind) {
  const Replies replies{polling_at(9), polling_at(7), polling_at(9), {}};
  EXPECT_THAT(explain_hang(replies, hosts_for(4)),
              testing::AllOf(testing::StartsWith("in the warm-up, waiting for the batch: rank 3 "
                                                 "(host-2) does not answer"),
                             testing::Not(testing::HasSubstr("firewall"))));
}

TEST(Hang, AFirewallIsSuspectedOnlyIfNoOtherHostAnswers) {
  EXPECT_THAT(explain_hang({polling_at(9), polling_at(9), {}, {}}, hosts_for(4)),
              testing::AllOf(testing::HasSubstr("rank 2 (host-2) and rank 3 (host-2) do not"),
                             testing::HasSubstr("firewall")));
}

TEST(Hang, OnlyTheLastRankFellBehind) {
  EXPECT_THAT(explain_hang({polling_at(9), polling_at(8), polling_at(7)}, hosts_for(3)),
              testing::HasSubstr(": rank 2 (host-2) fell behind"));
}

TEST(Hang, ABatchMayBeSlowOnlyWhileEveryRankIsAliveAndHasReachedIt) {
  EXPECT_TRUE(may_be_a_slow_batch({polling_at(9, Point::none), polling_at(8)}));
  EXPECT_FALSE(may_be_a_slow_batch({polling_at(7, Point::none), polling_at(8)}));
  EXPECT_FALSE(may_be_a_slow_batch({polling_at(8), {}}));
  EXPECT_FALSE(may_be_a_slow_batch({RankStatus{{.point = Point::wait, .uses_cpu = false}}}));
}

TEST(Hang, AtShutDownASilentRankMayHaveFinished) {
  EXPECT_THAT(explain_shutdown({polling_at(9), {}}, hosts_for(2)),
              testing::HasSubstr("rank 0 (host-1) is still there, perhaps waiting for rank 1"));
}

TEST(Hang, ALongListKeepsItsHosts) {
  std::vector<int> ranks(12);
  std::iota(ranks.begin(), ranks.end(), 0);
  EXPECT_THAT(name_ranks(ranks, hosts_for(12)),
              testing::EndsWith("rank 7 (host-4) and 4 more on host-5, host-6"));
}

}  // namespace
}  // namespace collbench

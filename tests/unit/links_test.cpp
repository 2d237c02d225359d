#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <set>

#include "collbench/core/workload/pairing.hpp"
#include "collbench/results/link_map.hpp"

namespace collbench {
namespace {

using LinkFigure = std::function<double(std::size_t from, std::size_t to)>;

double equal_links(std::size_t /*from*/, std::size_t /*to*/) {
  return 40;
}

// Hosts count from 1.
LinkMap map_of(std::size_t hosts, const LinkFigure& bandwidth,
               const LinkFigure& latency = equal_links) {
  LinkMatrix empty(hosts, std::vector<std::optional<double>>(hosts));
  LinkMap map{empty, empty, empty};
  for (const Pairs& round : rounds_of_pairs(hosts)) {
    for (const auto& pair : round) {
      map.bandwidth[pair.first][pair.second] = bandwidth(pair.first + 1, pair.second + 1);
      map.latency_us[pair.first][pair.second] = latency(pair.first + 1, pair.second + 1);
    }
  }
  map.best_bandwidth = map.bandwidth;
  return map;
}

LinkMap diagnosed(LinkMap map) {
  std::vector<LinkEnd> ends;
  while (ends.size() < map.bandwidth.size()) {
    ends.push_back({.label = "host-" + std::to_string(ends.size() + 1)});
  }
  diagnose_links(map, ends);
  return map;
}

std::vector<std::string> verdict_on(const LinkMap& map) {
  std::vector<std::string> lines;
  for (const SlowSpot& spot : diagnosed(map).slow) {
    lines.push_back(spot.message);
  }
  return lines;
}

TEST(Pairing, CoversEveryDirectionOnceInLinearlyManyDisjointRounds) {
  for (std::size_t count = 2; count <= 33; ++count) {
    const std::vector<Pairs> rounds = rounds_of_pairs(count);
    EXPECT_EQ(rounds.size(), 2 * (count - 1 + count % 2));
    std::set<std::pair<std::size_t, std::size_t>> seen;
    for (const Pairs& round : rounds) {
      std::set<std::size_t> busy;
      for (const auto& pair : round) {
        EXPECT_TRUE(seen.insert(pair).second);
        busy.insert({pair.first, pair.second});
      }
      EXPECT_EQ(busy.size(), 2 * round.size());
      EXPECT_LT(*busy.rbegin(), count);
    }
    EXPECT_EQ(seen.size(), count * (count - 1));
  }
}

TEST(SlowSpots, NobodyAmongEquals) {
  const auto nearly = [](auto from, auto to) { return 36.0 + static_cast<double>(from * to % 5); };
  EXPECT_THAT(verdict_on(map_of(8, nearly, nearly)), testing::IsEmpty());
}

TEST(SlowSpots, AHostThatSendsOrReceivesSlowly) {
  EXPECT_THAT(verdict_on(map_of(4, [](auto from, auto) { return from == 4 ? 10 : 40; })),
              testing::ElementsAre("slow: host-4 sends at 25% of the median"));
  EXPECT_THAT(verdict_on(map_of(4, [](auto, auto to) { return to == 2 ? 20 : 40; })),
              testing::ElementsAre("slow: host-2 receives at 50% of the median"));
}

TEST(SlowSpots, HostsShowEvenWhenMostLinksAreTheirs) {
  EXPECT_THAT(verdict_on(map_of(3, [](auto from, auto to) { return from + to > 3 ? 10 : 40; })),
              testing::ElementsAre("slow: host-3 sends at 25% of the median",
                                   "slow: host-3 receives at 25% of the median"));
  EXPECT_THAT(verdict_on(map_of(4, [](auto from, auto) { return from > 2 ? 10 : 40; })),
              testing::ElementsAre("slow: host-3 sends at 25% of the median",
                                   "slow: host-4 sends at 25% of the median"));
}

TEST(SlowSpots, HalfTheHostsSlowInBothDirections) {
  const auto bandwidth = [](auto from, auto to) { return from > 2 || to > 2 ? 10 : 40; };
  EXPECT_THAT(verdict_on(map_of(4, bandwidth)),
              testing::ElementsAre("slow: host-3 sends at 25% of the median",
                                   "slow: host-4 sends at 25% of the median",
                                   "slow: host-3 receives at 25% of the median",
                                   "slow: host-4 receives at 25% of the median"));
}

TEST(SlowSpots, RacksWithSlowUplinksAreUnevenAndNoHostsFault) {
  const LinkMap map =
      map_of(32, [](auto from, auto to) { return (from - 1) / 2 == (to - 1) / 2 ? 40 : 10; });
  EXPECT_THAT(verdict_on(map), testing::IsEmpty());
  EXPECT_EQ(diagnosed(map).unevenness.value().links, 32 * 30);
  EXPECT_EQ(diagnosed(map).unevenness.value().ratio, 0.25);
  EXPECT_FALSE(diagnosed(map_of(4, equal_links)).unevenness);
}

TEST(SlowSpots, WhereRanksWaitForCoresALinkMustLoseMoreThanThat) {
  LinkMap map = map_of(4, [](auto from, auto) { return from == 4 ? 10 : 40; });
  map.is_noisy = true;
  map.bytes = 1e6;
  EXPECT_THAT(verdict_on(map), testing::IsEmpty());
  map.bytes = 1e9;
  EXPECT_THAT(verdict_on(map), testing::SizeIs(1));
}

TEST(SlowSpots, ALinkIsNotBlamedOnItsHosts) {
  const auto bandwidth = [](auto from, auto to) {
    return from == 5 || (from == 1 && to == 3) ? 10 : 40;
  };
  EXPECT_THAT(
      verdict_on(map_of(5, bandwidth)),
      testing::ElementsAre("slow: host-5 sends at 25% of the median",
                           "slow: the link from host-1 to host-3 runs at 25% of the median"));
}

TEST(SlowSpots, TwoHostsCanOnlyShowASlowDirection) {
  EXPECT_THAT(verdict_on(map_of(2, [](auto from, auto) { return from == 2 ? 10 : 40; })),
              testing::ElementsAre(
                  testing::HasSubstr("from host-2 to host-1 runs at 25% of the other direction")));
}

TEST(SlowSpots, OneFastRepeatClearsALink) {
  LinkMap map = map_of(4, equal_links);
  map.bandwidth[0][1] = 10;
  EXPECT_THAT(verdict_on(map), testing::IsEmpty());
}

TEST(SlowSpots, HighLatency) {
  const auto latency = [](auto from, auto to) {
    return from == 5 || to == 5 || from + to == 3 ? 50 : 5;
  };
  LinkMap map = map_of(5, equal_links, latency);
  EXPECT_THAT(verdict_on(map),
              testing::ElementsAre(
                  "slow: host-5 has 10.0 times the median latency",
                  "slow: the link between host-1 and host-2 has 10.0 times the median latency"));
  map.is_noisy = true;
  EXPECT_THAT(verdict_on(map), testing::IsEmpty());
}

}  // namespace
}  // namespace collbench

// The scan and the verdict, on simulated clusters.

#include <gmock/gmock.h>

#include <random>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"
#include "collbench/core/check/audit.hpp"
#include "collbench/core/check/judge.hpp"
#include "collbench/core/check/scan.hpp"

namespace collbench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// The bandwidth from one host to another on a rail. At 0, the data is wrong.
using Fabric = std::function<double(std::size_t from, std::size_t to, int rail)>;

struct Scanned {
  ClusterCheck check;
  int most_rounds = 0;

  std::vector<std::string> kinds() const { return mapped(check.findings, &CheckFinding::kind); }
};

Scanned scan_fabric(std::size_t hosts, int rails, const Fabric& fabric,
                    StatedHardware stated = {}) {
  Scanned scanned;
  for (int rail = 0; rail < rails; ++rail) {
    ClusterTest& test = scanned.check.tests.emplace_back(
        ClusterTest{.name = fmt::format("rail {}", rail), .bytes = 1 << 28});
    expect(test, stated);
    const auto parts = mapped(numbers_below(hosts), [&](std::size_t host) {
      return HostPart{std::to_string(host), rail};
    });
    int rounds = 0;
    scan(test, parts, [&](const RoundGroups& pairs) {
      scanned.most_rounds = std::max(scanned.most_rounds, ++rounds);
      std::set<std::size_t> busy;
      for (const auto& pair : pairs) {
        EXPECT_TRUE(busy.insert(pair[0]).second && busy.insert(pair[1]).second);
        const double rate = fabric(pair[0], pair[1], rail);
        test.measurements.push_back(
            {{parts[pair[0]], parts[pair[1]]}, rate, rate > 0 ? "" : "wrong_data"});
      }
    });
  }
  judge(scanned.check);
  return scanned;
}

TEST(Check, FindsTheSlowHostsOfALargeNoisyClusterInEightRounds) {
  constexpr std::size_t kHosts = 1024;
  const char* const asked = std::getenv("CHECK_SEEDS");
  std::size_t slow_in_all = 0;
  std::size_t found = 0;
  for (std::uint64_t seed = 0; seed < parse_digits(asked == nullptr ? "3" : asked); ++seed) {
    std::mt19937_64 random(seed);
    std::set<std::size_t> slow;
    while (slow.size() < (2 * kHosts + 99) / 100) {
      slow.insert(random() % kHosts);
    }
    // In turn, the hosts are slow on every rail, on one rail, and on one rail as they send.
    const auto is_slow = [&](std::size_t host, int rail) {
      return slow.contains(host) && (seed % 3 == 0 || host % 8 == static_cast<std::size_t>(rail));
    };
    std::normal_distribution noise(1.0, 0.03);
    const Scanned scanned = scan_fabric(kHosts, 8, [&](std::size_t from, std::size_t to, int rail) {
      return noise(random) * (is_slow(from, rail) || (is_slow(to, rail) && seed % 3 < 2) ? 40 : 50);
    });
    EXPECT_LE(scanned.most_rounds, 8);
    for (const std::string& host : scanned.check.excluded()) {
      EXPECT_TRUE(slow.contains(std::stoul(host))) << host << " with seed " << seed;
      ++found;
    }
    slow_in_all += slow.size();
  }
  EXPECT_GE(100 * found, 99 * slow_in_all);
  fmt::print("simulated: {} of {} slow hosts were found\n", found, slow_in_all);
}

TEST(Check, NamesAnyOneOrTwoSlowHostsOfASmallCluster) {
  for (std::size_t hosts = 3; hosts <= 9; ++hosts) {
    for (std::size_t one = 0; one < hosts; ++one) {
      for (std::size_t other = one; other < (hosts > 3 ? hosts : one + 1); ++other) {
        for (const int sides : {1, 2, 3}) {
          const auto is_slow = [&](std::size_t host) { return host == one || host == other; };
          const Scanned scanned = scan_fabric(hosts, 1, [&](std::size_t from, std::size_t to, int) {
            return (sides != 2 && is_slow(from)) || (sides != 1 && is_slow(to)) ? 12.0 : 48.0;
          });
          EXPECT_EQ(scanned.check.excluded(),
                    (std::set{std::to_string(one), std::to_string(other)}))
              << hosts << " hosts, sides " << sides;
        }
      }
    }
  }
}

TEST(Check, SeparatesAHostARailAndALink) {
  const Scanned scanned = scan_fabric(4, 3, [](std::size_t from, std::size_t to, int rail) {
    const bool is_link = from == 0 && to == 1 && rail == 0;
    return from == 3 || (to == 2 && rail == 1) || is_link ? 20.0 : 48.0;
  });
  ASSERT_THAT(scanned.kinds(), ElementsAre("slow_host", "slow_rail", "slow_link"));
  const std::vector<CheckFinding>& findings = scanned.check.findings;
  EXPECT_THAT(findings[0].message, HasSubstr("3: sends at 20.00 GB/s, 42% of"));
  EXPECT_THAT(findings[1].message, HasSubstr("rail 1 of 2: receives at"));
  EXPECT_THAT(findings[2].message, HasSubstr("0 to 1: 20.00 GB/s"));
  EXPECT_EQ(findings[2].severity, Severity::fail);
}

TEST(Check, OfTwoHostsNeitherIsExcluded) {
  const Scanned scanned =
      scan_fabric(2, 1, [](std::size_t from, std::size_t, int) { return from == 0 ? 48.0 : 12.0; });
  EXPECT_THAT(scanned.kinds(), ElementsAre("slow_link"));
  EXPECT_THAT(scanned.check.excluded(), IsEmpty());
}

TEST(Check, WhatDoesNotRepeatIsNotBlamed) {
  for (int disturbed = 0; disturbed < 12; ++disturbed) {
    int runs = 0;
    const Scanned scanned = scan_fabric(
        4, 1, [&](std::size_t, std::size_t, int) { return runs++ == disturbed ? 5.0 : 48.0; });
    EXPECT_THAT(scanned.kinds(), IsEmpty()) << disturbed;
  }
}

TEST(Check, SlowUplinksBlameNoHostAndHideNone) {
  for (const std::size_t hosts : {8U, 33U, 256U}) {
    const auto racks = [](std::size_t from, std::size_t to, int) {
      return from / 4 == to / 4 ? 48.0 : 30.0;
    };
    const Scanned sound = scan_fabric(hosts, 1, racks);
    EXPECT_THAT(sound.kinds(), ElementsAre("uneven")) << hosts;
    EXPECT_TRUE(sound.check.passes());
    const Scanned faulty = scan_fabric(hosts, 1, [&](std::size_t from, std::size_t to, int) {
      return from == 5 || to == 5 ? 12.0 : racks(from, to, 0);
    });
    EXPECT_THAT(faulty.check.excluded(), ElementsAre("5")) << hosts;
  }
}

TEST(Check, WhatSlowsAllHostsExcludesNone) {
  const auto slow = [](std::size_t, std::size_t, int) { return 12.0; };
  EXPECT_TRUE(scan_fabric(8, 2, slow).check.passes());
  EXPECT_TRUE(scan_fabric(8, 2, slow, {.link_gbit = 100}).check.passes());
  EXPECT_THAT(scan_fabric(8, 2, slow, {.link_gbit = 400}).kinds(), ElementsAre("slow_fabric"));
  const Scanned rail = scan_fabric(
      8, 2, [](std::size_t, std::size_t, int number) { return number == 0 ? 48.0 : 24.0; });
  EXPECT_THAT(rail.kinds(), ElementsAre("slow_rail"));
  EXPECT_THAT(rail.check.excluded(), IsEmpty());
}

TEST(Check, WrongDataExcludesAHostOnlyIfItFollowsIt) {
  const Scanned host =
      scan_fabric(6, 1, [](std::size_t, std::size_t to, int) { return to == 4 ? 0.0 : 48.0; });
  EXPECT_THAT(host.kinds(), ElementsAre("wrong_data"));
  EXPECT_THAT(host.check.excluded(), ElementsAre("4"));
  int runs = 0;
  const Scanned once =
      scan_fabric(6, 1, [&](std::size_t, std::size_t, int) { return runs++ == 0 ? 0.0 : 48.0; });
  EXPECT_THAT(once.kinds(), ElementsAre("wrong_data"));
  EXPECT_THAT(once.check.findings[0].hosts, ElementsAre("0", "1"));
  EXPECT_THAT(once.check.excluded(), IsEmpty());
}

// Two hosts of eight GPUs without a switch, of which these are slow.
ClusterCheck scan_gpus(const std::set<std::size_t>& slow) {
  ClusterCheck check{{{.name = "pairs", .scope = TestScope::gpus, .has_unequal_paths = true}}};
  const auto parts = mapped(numbers_below(16), [](int gpu) {
    return HostPart{gpu < 8 ? "a" : "b", gpu % 8};
  });
  bool crosses_sockets = false;
  scan(check.tests[0], parts, [&](const RoundGroups& pairs) {
    for (const auto& pair : pairs) {
      EXPECT_EQ(pair[0] / 8, pair[1] / 8);
      crosses_sockets = crosses_sockets || pair[0] / 4 != pair[1] / 4;
      check.tests[0].measurements.push_back(
          {{parts[pair[0]], parts[pair[1]]},
           slow.contains(pair[0]) || slow.contains(pair[1]) ? 150.0 : 300.0});
    }
  });
  EXPECT_TRUE(crosses_sockets);
  judge(check);
  return check;
}

TEST(Check, NamesASlowGpuUnlessAllHostsHaveIt) {
  const ClusterCheck check = scan_gpus({13});
  ASSERT_EQ(check.findings.size(), 1U);
  EXPECT_EQ(check.findings[0].kind, "slow_gpu");
  EXPECT_THAT(check.findings[0].message, HasSubstr("local rank 5 of b"));
  EXPECT_THAT(check.excluded(), ElementsAre("b"));
  EXPECT_TRUE(scan_gpus({}).passes() && scan_gpus({5, 13}).passes());
}

TEST(Check, ReadsRatesInBits) {
  EXPECT_EQ(read_link_rate("400Gb"), 400);
  EXPECT_EQ(read_link_rate(" 1.6 Tbit/s"), 1600);
  EXPECT_DOUBLE_EQ(read_link_rate("400mbps"), 0.4);
  for (const char* text : {"", "400", "400G", "50GB", "50GB/s", "0Gb", "-1Gb", "Gb", "4Gib"}) {
    EXPECT_THROW(read_link_rate(text), InputError) << text;
  }
}

std::vector<RankSetup> sound_setups() {
  return mapped(numbers_below(6), [](int rank) {
    return RankSetup{{std::to_string(rank / 2), rank % 2},
                     "H100",
                     "570.1",
                     "2.28.9",
                     std::to_string(rank % 2),
                     {2, 18, true, 90, 16, 16, 32, 32, false, 2, 1, 400, 16, 16, 32}};
  });
}

TEST(Check, TheAuditNamesTheOddHost) {
  EXPECT_THAT(audit(sound_setups()), IsEmpty());
  const std::vector<std::pair<const char*, void (*)(RankSetup&)>> faults{
      {"the GPU is A100", [](RankSetup& rank) { rank.gpu = "A100"; }},
      {"the driver is 535", [](RankSetup& rank) { rank.driver = "535"; }},
      {"NCCL is 2.29", [](RankSetup& rank) { rank.nccl = "2.29"; }},
      {"number of GPUs is 1", [](RankSetup& rank) { rank.links.gpus = 1; }},
      {"NVLinks is 0", [](RankSetup& rank) { rank.links.nvlinks = 0; }},
      {"RDMA ports is 0", [](RankSetup& rank) { rank.links.rdma_ports = 0; }},
      {"beside the GPU is 0", [](RankSetup& rank) { rank.links.own_ports = 0; }},
      {"Gbit/s is 200", [](RankSetup& rank) { rank.links.nic_gbit = 200; }},
      {"GPU's PCIe width is 8", [](RankSetup& rank) { rank.links.gpu_lanes = 8; }},
      {"NIC's PCIe GT/s is 16", [](RankSetup& rank) { rank.links.nic_transfers = 16; }},
      {"no core near", [](RankSetup& rank) { rank.links.has_far_cores = true; }}};
  for (const auto& fault : faults) {
    std::vector<RankSetup> ranks = sound_setups();
    fault.second(ranks[3]);
    const std::vector<CheckFinding> findings = audit(ranks);
    ASSERT_FALSE(findings.empty()) << fault.first;
    EXPECT_THAT(findings[0].hosts, ElementsAre("1"));
    EXPECT_THAT(findings[0].message, HasSubstr(fault.first));
  }
}

TEST(Check, OneHostWithMoreExcludesNoOther) {
  std::vector<RankSetup> ranks = sound_setups();
  for (RankSetup& rank : std::span(ranks).subspan(2)) {
    rank.links = {.gpus = 2, .architecture = 90};
  }
  EXPECT_THAT(audit(ranks), IsEmpty());
}

TEST(Check, OneHostShowsAnNvlinkThatIsDown) {
  std::vector<RankSetup> ranks = sound_setups();
  ranks.resize(2);
  ranks[1].links.nvlinks = 17;
  EXPECT_THAT(mapped(audit(ranks), &CheckFinding::local_ranks), ElementsAre(ElementsAre(1)));
}

TEST(Check, TheExpectationFollowsTheNarrowestLink) {
  std::vector<RankSetup> ranks = sound_setups();
  const auto expected = [&](TestScope scope, StatedHardware stated = {}) {
    ClusterTest test{
        .scope = scope, .collective = "allreduce", .ranks = 6, .hosts = 3, .bytes = 1 << 30};
    expect(test, stated, usual_links(ranks));
    return test.expected.value_or(0);
  };
  EXPECT_DOUBLE_EQ(expected(TestScope::rail, {read_hardware("A100")}), 48);
  EXPECT_DOUBLE_EQ(expected(TestScope::rail, {.link_gbit = 100}), 12);
  EXPECT_DOUBLE_EQ(expected(TestScope::hosts), 96);
  EXPECT_DOUBLE_EQ(expected(TestScope::host), 18 * 20.6);
  for (RankSetup& rank : ranks) {
    rank.links.gpu_most_transfers = 16;
    rank.links.has_nvswitch = false;
  }
  EXPECT_DOUBLE_EQ(expected(TestScope::rail), 24);
  EXPECT_EQ(expected(TestScope::host), 0);
  for (RankSetup& rank : ranks) {
    rank.links.nic_gbit = 50;
    rank.links.own_ports = 3;
  }
  EXPECT_DOUBLE_EQ(expected(TestScope::rail), 18);
  for (RankSetup& rank : ranks) {
    rank.links.rdma_ports = 0;
  }
  EXPECT_EQ(expected(TestScope::rail), 0);
  EXPECT_DOUBLE_EQ(expected(TestScope::rail, {read_hardware("h100")}), 48);
}

}  // namespace
}  // namespace collbench

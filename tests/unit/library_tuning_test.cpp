#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "collbench/backends/mpi/control_variable.hpp"
#include "collbench/core/tuning/settlement.hpp"

namespace collbench {
namespace {

using testing::ElementsAre;

TEST(MpichAlgorithms, AreReadWithOrWithoutLineEnds) {
  EXPECT_THAT(algorithm_names("Pick an algorithm\nauto - Its own (or a FILE)\nnb   - Non-blocking\n"
                              "k_brucks - Force it\ntree - A tree"),
              ElementsAre("auto", "nb", "k_brucks", "tree"));
  EXPECT_THAT(
      algorithm_names("Pick an algorithmauto - Its own (or a FILE)binomial - A Treenb - An "
                      "algorithmsmp - An Allgatherscatter_ring - Some algorithmssched_ring - "
                      "In each phasetsp_tree - Recursive-Doubling"),
      ElementsAre("auto", "binomial", "nb", "smp", "scatter_ring", "sched_ring", "tsp_tree"));
}

CaseRecord timed(double time_us) {
  return {.name = "made up", .time_us = time_us, .round_median_us = std::vector(12, time_us)};
}

class Settlement : public testing::Test {
 protected:
  // The default takes 100 us, and the one setting for all sizes is tree/simple.
  void add(std::uint64_t bytes, const LibraryChoice& winner, double winner_us, double setting_us) {
    sizes_.push_back({.kind = {"allreduce", 8, 2}, .bytes = bytes});
    all_.push_back({&sizes_.back(),
                    timed(100),
                    timed(winner_us),
                    timed(setting_us),
                    winner,
                    {"tree", "simple"}});
  }

  std::vector<std::string> rules(bool takes_table = true) const {
    const Deployment deployment = settle(all_, takes_table);
    return mapped(deployment.rules, [&](const LibraryRule& rule) {
      return rule.choice.text() +
             (deployment.is_by_size ? fmt::format(" {} {}", rule.min_bytes, rule.max_bytes) : "");
    });
  }

 private:
  std::deque<SizeToTune> sizes_;
  std::vector<Finalists> all_;
};

TEST_F(Settlement, RowsReachHalfwayToANeighbourAndNoFurtherThanTwice) {
  add(100, {"tree", "ll"}, 50, 120);
  add(400, {"tree", "ll"}, 50, 120);
  add(900, {"ring", "ll"}, 99, 120);
  add(1600, {"ring", "ll"}, 50, 120);
  add(90000, {"ring", "ll"}, 50, 120);
  EXPECT_THAT(rules(), ElementsAre("tree/ll 50 600", "ring/ll 1201 3200", "ring/ll 45000 180000"));
  EXPECT_THAT(rules(false), ElementsAre());
}

TEST_F(Settlement, OneSettingServesUnlessATableIsClearlyFasterSomewhere) {
  add(100, {"tree", "ll"}, 79, 80);
  add(200, {"tree", "simple"}, 80, 80);
  EXPECT_THAT(rules(), ElementsAre("tree/simple"));
  add(400, {}, 100, 110);
  EXPECT_THAT(rules(), ElementsAre("tree/ll 50 141", "tree/simple 142 282"));
}

TEST_F(Settlement, ARowNeedsBothItsAlgorithmAndItsProtocol) {
  add(100, {"tree"}, 50, 100);
  EXPECT_THAT(rules(), ElementsAre());
}

// Even at this last gate alone, before which two others stand.
TEST(LibraryAdvice, IsSeldomGivenForNoise) {
  std::mt19937 random(1);
  const auto advised_of_1000 = [&](double gain, double noise) {
    std::lognormal_distribution factor(0.0, noise);
    const auto rounds = [&](double time_us) {
      const auto times = mapped(numbers_below(12), [&](int) { return time_us * factor(random); });
      return RoundTimes{median(times), times};
    };
    return count_where(numbers_below(1000), [&](int) {
      return is_worth_deploying(speedup_of(rounds(1), rounds(gain)));
    });
  };
  for (const double noise : {0.001, 0.03, 0.3}) {
    EXPECT_LE(advised_of_1000(1, noise), 30) << noise;
  }
  EXPECT_GE(advised_of_1000(1.1, 0.03), 950);
}

}  // namespace
}  // namespace collbench

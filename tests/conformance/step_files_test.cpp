// Steps whose ranks differ: overlapping groups of several sizes, and sends and receives.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "collbench/core/measure/comparison.hpp"
#include "collbench/sources/steps/step_file.hpp"
#include "session.hpp"

namespace collbench::conformance {
namespace {

// Any calls can run if all ranks take their parts of them in one order.
class StepDraw {
 public:
  StepDraw(int ranks, unsigned seed) : calls_(static_cast<std::size_t>(ranks)), random_(seed) {}

  // Every collective on a random group in a random order, each followed by one message.
  void add_random_calls() {
    for (const Collective& collective : collectives()) {
      std::vector<int> group(calls_.size());
      std::iota(group.begin(), group.end(), 0);
      std::shuffle(group.begin(), group.end(), random_);
      group.resize(1 + random_() % group.size());
      const int root = group[random_() % group.size()];
      const std::string count = std::to_string(any_count());
      for (const int rank : group) {
        std::vector<std::uint64_t> row(group.size());
        std::ranges::generate(row, [&] { return any_count(); });
        add(rank, collective.name, collective.takes_matrix ? fmt::format("{}", row) : count,
            fmt::format(R"("group": {}, "root": {}, "kind": "{}")", group, root, collective.name));
      }
      if (group.size() > 1) {
        add(group[0], "send", count, fmt::format(R"("peer": {})", group[1]));
        add(group[1], "recv", count, fmt::format(R"("peer": {})", group[0]));
      }
    }
  }

  // The 1F1B schedule, in which a rank's launches interlock with those of both its neighbours.
  void add_pipeline(int microbatches) {
    const auto stages = static_cast<int>(calls_.size());
    for (int stage = 0; stage < stages; ++stage) {
      const auto message = [&](const char* direction, int peer) {
        if (peer >= 0 && peer < stages) {
          add(stage, direction, "70001", fmt::format(R"("peer": {}, "kind": "pp")", peer));
        }
      };
      const int warm_up = stages - 1 - stage;
      message("recv", stage - 1);
      for (int tick = 0; tick < microbatches + warm_up; ++tick) {
        message("send", tick < microbatches ? stage + 1 : -1);
        message("recv", tick >= warm_up ? stage + 1 : -1);
        message("send", tick >= warm_up ? stage - 1 : -1);
        message("recv", tick + 1 < microbatches ? stage - 1 : -1);
      }
    }
  }

  Case to_case() const {
    std::vector<std::string> lists;
    for (const std::vector<std::string>& own : calls_) {
      lists.push_back(fmt::format(R"("{}": [{}])", lists.size(), fmt::join(own, ",")));
    }
    const std::string text =
        fmt::format(R"({{"ranks": {}, "calls": {{{}}}}})", calls_.size(), fmt::join(lists, ","));
    std::vector<std::string> notes;
    return case_of(StepCase{"drawn", std::make_shared<const TrainingStep>(read_step(
                                         "drawn", text, static_cast<int>(calls_.size()), notes))});
  }

 private:
  std::uint64_t any_count() { return random_() % 4 == 0 ? 0 : 1 + random_() % 3000; }

  void add(int rank, std::string_view collective, const std::string& count,
           const std::string& more) {
    calls_.at(static_cast<std::size_t>(rank))
        .push_back(fmt::format(R"({{"collective": "{}", "dtype": "bfloat16", "count": {}, {}}})",
                               collective, count, more));
  }

  std::vector<std::vector<std::string>> calls_;
  std::mt19937 random_;
};

constexpr int kMicrobatches = 5;

Case drawn_step(unsigned seed) {
  StepDraw draw(session().group->partition().group_size(), seed);
  draw.add_random_calls();
  draw.add_pipeline(kMicrobatches);
  draw.add_random_calls();
  return draw.to_case();
}

CaseRecord checked_run(const Case& spec, bool per_rank = false) {
  Runner runner(*session().backend, *session().group, session().timeline);
  const Case* const only = &spec;
  CaseRecord result =
      compare(runner, {&only, 1}, {.warmups = 0, .repeats = 1, .per_rank = per_rank}).front();
  EXPECT_TRUE(result.is_ok() && result.checked) << result.failure.reason;
  return result;
}

class StepFiles : public testing::TestWithParam<unsigned> {};

TEST_P(StepFiles, GiveTheRightDataAndEachKindOfGroupItsTime) {
  const Case spec = drawn_step(GetParam());
  const CaseRecord record = checked_run(spec);
  std::map<std::string, std::uint64_t> calls_by_kind;
  for (const StepShare& row : record.breakdown) {
    calls_by_kind[row.group] += row.calls;
    EXPECT_LE(row.time_us, record.samples_us.at(0) + 1);
    if (is_on_the_double() && row.group == "allreduce") {
      EXPECT_NEAR(row.time_us, row.bytes > 0 ? static_cast<double>(row.calls) : 0, 0.1);
    }
  }
  for (const Collective& collective : collectives()) {
    EXPECT_THAT(calls_by_kind[std::string(collective.name)], testing::AnyOf(1, 2))
        << collective.name;
  }
  EXPECT_GE(calls_by_kind["pp"], spec.ranks() > 1 ? kMicrobatches : 0);
}

TEST_P(StepFiles, GiveTheRightDataWhenRecordedOrOverlapped) {
  Case spec = drawn_step(GetParam());
  std::get<StepCase>(spec.kind).graph = GetParam() % 3 > 0;
  if (GetParam() % 3 < 2) {
    spec.overlap_us = 0;
    spec.load.compute_slices = 64;
  }
  if (const auto why = session().backend->why_unsupported(plan_to_screen(spec))) {
    ASSERT_TRUE(strategy_of(spec).recorded) << *why;
    GTEST_SKIP() << *why;
  }
  EXPECT_EQ(checked_run(spec).metrics["comm_us"].has_value(), spec.overlap_us.has_value());
}

INSTANTIATE_TEST_SUITE_P(UnevenGroups, StepFiles, testing::Range(0U, 12U));

TEST(StepFile, GivesEachRankItsOwnTimes) {
  const CaseRecord record = checked_run(drawn_step(0), true);
  ASSERT_TRUE(record.per_rank != nullptr);
  const Partition& partition = session().group->partition();
  if (session().world.is_root()) {
    EXPECT_EQ(record.per_rank->ranks.size(),
              partition.groups.size() * partition.groups.front().size());
  }
}

}  // namespace
}  // namespace collbench::conformance

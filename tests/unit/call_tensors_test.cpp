#include "collbench/core/plan/call_tensors.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "collbench/core/plan/plan.hpp"
#include "collbench/core/plan/search_space.hpp"
#include "property.hpp"

namespace collbench {
namespace {

using testing::ElementsAre;
using Tensors = std::vector<std::vector<std::size_t>>;

Workload halves(CollectiveId collective, const std::vector<TensorSize>& sizes) {
  return {batch_of({collective, DType::float16}, sizes)};
}

Strategy limited(Strategy strategy, std::uint64_t bytes) {
  strategy.limit_bytes = bytes;
  return strategy;
}

Tensors tensors_of(const Workload& workload, const Strategy& strategy) {
  Tensors tensors;
  for (const CallTensors& unit : tensors_by_call(workload, strategy, 2)) {
    tensors.push_back(unit.tensors);
  }
  return tensors;
}

TEST(Units, ABucketClosesOnceItHasReachedTheCap) {
  EXPECT_EQ(
      tensors_of(halves(CollectiveId::allreduce, {30, 30, 50, 400, 1}), limited(kBucketed, 100)),
      (Tensors{{0, 1}, {2}, {3}, {4}}));
}

TEST(Units, AReduceScattersBucketClosesBeforeItWouldPassTheCap) {
  EXPECT_EQ(tensors_of(halves(CollectiveId::reducescatter, {15, 15, 10, 400, 1}),
                       limited(kBucketed, 100)),
            (Tensors{{0}, {1, 2}, {3}, {4}}));
}

TEST(Units, HybridPacksWhatIsUnderTheThresholdAndGroupsItWithTheRest) {
  const Workload workload = halves(CollectiveId::allgather, {25, 24, 900, 1});
  EXPECT_EQ(tensors_of(workload, limited(kHybrid, 100)), (Tensors{{1, 3}, {0}, {2}}));

  const Plan plan = make_plan(workload, limited(kHybrid, 100), {0, 2});
  ASSERT_EQ(plan.actions.size(), 3);
  EXPECT_EQ(std::get<Copy>(plan.actions[0].work).kind, CopyKind::pack);
  EXPECT_EQ(std::get<Launch>(plan.actions[1].work).calls.size(), 3);
  EXPECT_EQ(std::get<Copy>(plan.actions[2].work).kind, CopyKind::unpack);
}

TEST(Units, FlatHasACallForEachStream) {
  Strategy strategy = kFlat;
  strategy.lanes = 2;
  EXPECT_EQ(tensors_of(halves(CollectiveId::allreduce, {9, 4, 4, 4}), strategy),
            (Tensors{{0}, {1, 2, 3}}));
}

TEST(Units, UnevenShardsAreFusedRankByRank) {
  const Workload workload = halves(CollectiveId::allgather, {TensorSize::uneven({5, 0}), 7});
  EXPECT_THAT(stored_flat(workload, 1).at(0).size.shards(), ElementsAre(12, 7));
}

TEST(Staging, BucketsReuseOneAreaAndAWireTypeShrinksIt) {
  Workload workload = halves(CollectiveId::allreduce, {1024, 1024, 1024, 1024});
  EXPECT_EQ(make_plan(workload, kGrouped, {0, 2}).staging_bytes, 0);
  EXPECT_EQ(make_plan(workload, kFlat, {0, 2}).staging_bytes, 8192);
  EXPECT_EQ(make_plan(workload, limited(kBucketed, 4096), {0, 2}).staging_bytes, 4096);
  workload.wire = DType::float8e4m3;
  EXPECT_EQ(make_plan(workload, kFlat, {0, 2}).staging_bytes, 4096);
}

RC_GTEST_PROP(Units, EveryTensorIsInOneUnitAndNoLaneIsEmpty, ()) {
  const auto counts = *rc::gen::nonEmpty(
      rc::gen::container<std::vector<std::uint64_t>>(rc::gen::inRange<std::uint64_t>(0, 5000)));
  Strategy strategy = limited(kStrategies.at(any_in<std::size_t>(0, kStrategies.size() - 1)),
                              any_in<std::uint64_t>(1, 20'000));
  strategy.lanes = any_in<std::size_t>(1, 5);
  const auto units =
      tensors_by_call(halves(CollectiveId::allgather, {counts.begin(), counts.end()}), strategy, 3);

  std::vector<std::size_t> seen;
  std::set<std::size_t> lanes;
  for (const CallTensors& unit : units) {
    seen.insert(seen.end(), unit.tensors.begin(), unit.tensors.end());
    lanes.insert(unit.lane);
  }
  std::vector<std::size_t> every(counts.size());
  std::iota(every.begin(), every.end(), 0);
  RC_ASSERT(std::ranges::is_permutation(seen, every));
  RC_ASSERT(lanes.size() == std::min(strategy.lanes, units.size()));
  RC_ASSERT(*lanes.rbegin() + 1 == lanes.size());
}

TEST(Candidates, WaysThatMakeTheSamePlanCountOnce) {
  const SearchSpace space{
      .strategies = {kGrouped, kEach, kFlat, kHybrid}, .lanes = {1, 2, 4}, .recorded = {false}};
  EXPECT_THAT(candidates_of(space, halves(CollectiveId::allreduce, {64}), 2),
              ElementsAre(kGrouped, kFlat));
}

TEST(Candidates, LimitsAreThoseAtWhichThePlanChanges) {
  const SearchSpace space{.strategies = {kHybrid}, .lanes = {1}, .recorded = {false}};
  EXPECT_THAT(candidates_of(space, halves(CollectiveId::allreduce, {8, 8, 3000, 1 << 20}), 2),
              ElementsAre(limited(kHybrid, 1024), limited(kHybrid, 8192)));
}

}  // namespace
}  // namespace collbench

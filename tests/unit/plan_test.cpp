#include "collbench/core/plan/plan.hpp"

#include <algorithm>
#include <tuple>

#include "collbench/base/errors.hpp"
#include "property.hpp"

namespace collbench {
namespace {

Workload gather(const std::vector<std::uint64_t>& counts, Placement placement = Placement::in_place,
                Allocation allocation = Allocation::once) {
  return {batch_of({CollectiveId::allgather, DType::float16}, {counts.begin(), counts.end()}),
          placement, allocation};
}

TEST(Plan, GroupedIsOneLaunchAndEachIsOneForEachTensor) {
  const Plan grouped = make_plan(gather({3, 0, 5}), kGrouped, {0, 2});
  ASSERT_EQ(grouped.actions.size(), 1);
  EXPECT_EQ(std::get<Launch>(grouped.actions[0].work).calls.size(), 3);
  EXPECT_EQ(make_plan(gather({3, 0, 5}), kEach, {0, 2}).actions.size(), 3);
}

TEST(Plan, InPlaceAShardIsAViewIntoTheGatheredTensor) {
  const Plan plan = make_plan(gather({100, 7}), kGrouped, {2, 3});
  EXPECT_EQ(plan.tensors[1].output, (Address{0, 768}));
  EXPECT_EQ(plan.tensors[1].input, (Address{0, 768 + 2 * 7 * 2}));
  EXPECT_EQ(memory_bytes(plan), 1024);
}

TEST(Plan, PerRepeatInPlaceCopiesTheShardIntoTheNewTensor) {
  const Plan plan =
      make_plan(gather({100}, Placement::in_place, Allocation::per_repeat), kGrouped, {1, 2});
  EXPECT_EQ(plan.buffers.at(plan.tensors[0].input.buffer).allocation, Allocation::once);
  EXPECT_EQ(plan.buffers.at(plan.tensors[0].output.buffer).allocation, Allocation::per_repeat);
  const Segment copied = std::get<Copy>(plan.actions.at(0).work).segments.at(0);
  EXPECT_EQ(copied.to, plan.tensors[0].output + 200);
  EXPECT_EQ(copied.bytes, 200);
}

TEST(Plan, ALibrarysOwnRulesMoveTheOutputOrAddACopy) {
  const Workload scatter{batch_of({CollectiveId::reducescatter, DType::float16}, {100})};
  const auto plan_with = [&](BufferRules rules) {
    return make_plan(scatter, kGrouped, {1, 2}, rules);
  };
  EXPECT_EQ(plan_with(nullptr).tensors[0].output.offset, 200);
  EXPECT_EQ(
      plan_with([](const Operation&) { return BufferRule::result_first; }).tensors[0].output.offset,
      0);
  const Plan copying = plan_with([](const Operation&) { return BufferRule::two_buffers; });
  EXPECT_EQ(std::get<Copy>(copying.actions.at(1).work).segments.at(0).to,
            copying.tensors[0].input + 200);
}

TEST(Plan, OnlyTheRootHoldsTheWholeTensorUnlessWindowsAreSymmetric) {
  Workload workload{batch_of({CollectiveId::gather, DType::float16}, {128})};
  EXPECT_EQ(memory_bytes(make_plan(workload, kGrouped, {0, 4})), 1024);
  EXPECT_EQ(memory_bytes(make_plan(workload, kGrouped, {1, 4})), 256);
  workload.registration = Registration::symmetric;
  EXPECT_EQ(memory_bytes(make_plan(workload, kGrouped, {1, 4})), 1024);
}

TEST(Plan, AGraphCannotFollowNewBuffers) {
  EXPECT_THROW(make_plan(gather({1}, Placement::in_place, Allocation::per_repeat),
                         {.recorded = true}, {0, 1}),
               InputError);
}

TEST(Plan, LanesAreBalancedByBytes) {
  const Plan plan = make_plan(gather({100, 1, 1, 1}), {.grouped = true, .lanes = 2}, {0, 2});
  ASSERT_EQ(plan.actions.size(), 2);
  EXPECT_EQ(std::get<Launch>(plan.actions[1].work).calls.size(), 3);
  EXPECT_EQ(make_plan(gather({1, 1}), {.lanes = 8}, {0, 2}).streams, 2);
}

RC_GTEST_PROP(Plan, OutOfPlaceTensorsAreAlignedInBoundsAndApart, (bool grouped, bool per_repeat)) {
  const auto counts = *rc::gen::nonEmpty(rc::gen::container<std::vector<std::uint64_t>>(
      rc::gen::inRange<std::uint64_t>(1, std::uint64_t{1} << 34)));
  const int ranks = any_in(1, 9);
  const Plan plan = make_plan(gather(counts, Placement::out_of_place,
                                     per_repeat ? Allocation::per_repeat : Allocation::once),
                              {.grouped = grouped, .lanes = any_in<std::size_t>(1, 4)},
                              {any_in(0, ranks - 1), ranks});

  std::vector<std::tuple<std::size_t, std::uint64_t, std::uint64_t>> spans;
  const auto add = [&](Address address, std::uint64_t bytes) {
    RC_ASSERT(address.offset % kTensorAlignment == 0U);
    RC_ASSERT(address.offset + bytes <= plan.buffers.at(address.buffer).bytes);
    spans.emplace_back(address.buffer, address.offset, address.offset + bytes);
  };
  for (std::size_t tensor = 0; tensor < counts.size(); ++tensor) {
    add(plan.tensors[tensor].input, 2 * counts[tensor]);
    add(plan.tensors[tensor].output, 2 * counts[tensor] * static_cast<std::uint64_t>(ranks));
  }
  std::ranges::sort(spans);
  const auto overlap = [](const auto& one, const auto& next) {
    return std::get<0>(one) == std::get<0>(next) && std::get<2>(one) > std::get<1>(next);
  };
  RC_ASSERT(std::ranges::adjacent_find(spans, overlap) == spans.end());
}

}  // namespace
}  // namespace collbench

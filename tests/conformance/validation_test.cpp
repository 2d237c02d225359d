// A check that cannot fail proves nothing. These spoil the data and expect to be told where.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cases.hpp"
#include "collbench/core/measure/validator.hpp"
#include "collbench/core/measure/workspace.hpp"
#include "session.hpp"

namespace collbench::conformance {
namespace {

using testing::HasSubstr;

class Validation : public testing::TestWithParam<Variant> {
 protected:
  void SetUp() override {
    if (const auto why = session().backend->why_unsupported(plan_to_screen(spec_))) {
      GTEST_SKIP() << *why;
    }
    executable_->construct();
  }

  void run_batch() {
    executable_->reset();
    executable_->launch(1);
    executable_->wait();
  }

  Failure failure() {
    try {
      require_right_data(validator_.check(), "the test", world_);
    } catch (const CaseFailure& failure) {
      return failure.failure;
    }
    return {};
  }

  const World& world_ = session().world;
  const Group& group_ = *session().group;
  const Case spec_ = GetParam().to_case();
  const BatchCase batch_ = std::get<BatchCase>(spec_.kind);
  const Workload workload_ = workload_of(spec_);
  const Plan plan_ = plan_of(spec_, group_.member());
  Workspace workspace_{*session().backend, group_};
  const std::unique_ptr<Executable> executable_ = workspace_.prepare(plan_);
  Validator validator_{workload_, plan_.tensors, *executable_, group_};
};

TEST_P(Validation, NamesTheRankTensorAndIndexOfOneSpoiledElement) {
  constexpr std::size_t kTensor = 1;
  constexpr std::uint64_t kIndex = 65536;  // In the tensor's second piece.
  validator_.fill(1);
  run_batch();
  EXPECT_EQ(failure().wrong, 0);

  const int victim = group_.partition().groups.back().at(static_cast<std::size_t>(
      describe(batch_.collective).rooted ? batch_.root : spec_.ranks() - 1));
  if (world_.rank() == victim) {
    const Region element{plan_.tensors[kTensor].output + kIndex * info(batch_.dtype).bytes, 1,
                         poison_pattern(batch_.dtype)};
    executable_->fill({&element, 1});
  }

  const Failure found = failure();
  EXPECT_EQ(found.wrong, 1);
  EXPECT_THAT(found.reason, HasSubstr(world_.who(victim) + ", tensor 1, index 65536"));
  EXPECT_THAT(found.reason, HasSubstr("ff), so it was never written"));
}

TEST_P(Validation, FailsWhenNothingWasLaunched) {
  validator_.fill(1);
  run_batch();
  validator_.fill(1);

  const bool nothing_to_move = group_.size() == 1 && batch_.placement == Placement::in_place;
  EXPECT_EQ(failure().wrong == 0, nothing_to_move);
}

INSTANTIATE_TEST_SUITE_P(
    Awkward, Validation,
    testing::ValuesIn(combinations({{"--sizes=7,65537,0"},
                                    {"--dtype=int8", "--dtype=float16", "--dtype=float64"},
                                    both_placements(),
                                    {"--strategy=grouped", "--strategy=flat"}})),
    [](const auto& info) { return info.param.label(); });

}  // namespace
}  // namespace collbench::conformance

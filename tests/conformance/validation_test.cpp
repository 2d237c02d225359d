// A check that cannot fail proves nothing. These spoil the data and expect to be told where.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cases.hpp"
#include "collbench/measure/validator.hpp"
#include "session.hpp"

namespace collbench::conformance {
namespace {

using testing::HasSubstr;

class Validation : public testing::TestWithParam<Variant> {
 protected:
  void SetUp() override { executable_->construct(); }

  void run_batch() {
    executable_->reset();
    executable_->launch();
    executable_->wait();
  }

  CaseFailure failure() {
    try {
      validator_.check("the test");
    } catch (const CaseFailure& failure) {
      return failure;
    }
    return CaseFailure("");
  }

  const World& world_ = session().world;
  const Case spec_ = GetParam().to_case(world_.size());
  const Workload workload_ = workload_of(spec_);
  const Plan plan_ = make_plan(workload_, spec_.strategy, world_.member());
  const std::unique_ptr<Executable> executable_ = session().backend->allocate(plan_);
  Validator validator_{workload_, plan_, *executable_, world_};
};

TEST_P(Validation, NamesTheRankTensorAndIndexOfOneSpoiledElement) {
  constexpr std::size_t kTensor = 7;
  constexpr std::uint64_t kIndex = 65536;  // In the tensor's second piece.
  validator_.fill(1);
  run_batch();
  EXPECT_EQ(failure().wrong(), 0);

  const int victim = world_.size() - 1;
  if (world_.rank() == victim) {
    const Region element{plan_.tensors[kTensor].output + kIndex * info(spec_.id.dtype).bytes, 1,
                         poison_pattern(spec_.id.dtype)};
    executable_->fill({&element, 1});
  }

  const CaseFailure found = failure();
  EXPECT_EQ(found.wrong(), 1);
  EXPECT_THAT(found.what(), HasSubstr(world_.who(victim) + ", tensor 7, index 65536"));
  EXPECT_THAT(found.what(), HasSubstr("actual nan (0xffff"));
}

TEST_P(Validation, FailsWhenNothingWasLaunched) {
  validator_.fill(1);
  run_batch();
  validator_.fill(1);

  const bool nothing_to_move = world_.size() == 1 && spec_.id.placement == Placement::in_place;
  EXPECT_EQ(failure().wrong() == 0, nothing_to_move);
}

INSTANTIATE_TEST_SUITE_P(Awkward, Validation,
                         testing::ValuesIn(combinations({{std::string("--sizes=") + kAwkwardSizes},
                                                         every_dtype(),
                                                         {"--placement=in", "--placement=out"}})),
                         [](const auto& info) { return info.param.label(); });

}  // namespace
}  // namespace collbench::conformance

#include <gtest/gtest.h>

#include "collbench/core/measure/workspace.hpp"
#include "collbench/core/plan/step_plan.hpp"
#include "session.hpp"

namespace collbench::conformance {
namespace {

// Marks that follow a long compute in the script, with no wait between, are reached during it.
TEST(Scripts, LetCommunicationPassComputeThatItDoesNotWaitFor) {
  const Group& group = *session().group;
  if (group.size() > 1) {
    GTEST_SKIP() << "with peers, the order would depend on their speed";
  }
  StepBuilder builder;
  for (const std::uint64_t count : {1, 2}) {
    builder.issue(StepPhase::replay, {{CollectiveId::allreduce, DType::float32, {}, 0, count}},
                  Copies::none);
  }
  Plan plan = make_step_plan(builder.build(), {}, group.member(), nullptr);
  plan.script.insert(plan.script.begin(), Compute{4096});
  plan.computes = true;
  Workspace workspace(*session().backend, group);
  const std::unique_ptr<Executable> executable = workspace.prepare(plan);
  executable->construct();
  executable->launch(1);
  const Timing timing = executable->wait();
  EXPECT_LT(executable->mark_times().at(1), timing.computing_us);
}

TEST(Scripts, HoldAStreamBackOnlyForTheStreamThatItAwaits) {
  const Group& group = *session().group;
  if (group.size() > 1) {
    GTEST_SKIP() << "with peers, the order would depend on their speed";
  }
  StepBuilder builder;
  for (const std::size_t stream : {0, 1}) {
    builder.issue(StepPhase::none,
                  {{CollectiveId::allgather, DType::float32, Reduction::sum, 0, 8}}, Copies::none,
                  "", stream);
  }
  Plan plan = make_step_plan(builder.build(), {.compute_slices = 1}, group.member(), nullptr);
  EXPECT_GT(plan.parts[1].tensors[0].output.offset, plan.parts[0].tensors[0].input.offset);
  plan.script = {Compute{4096},
                 StreamWait{1, kComputeStream},
                 Issue{plan.parts[1].actions, 1},
                 Issue{plan.parts[0].actions, 0},
                 Mark(),
                 StreamWait{0, 1},
                 Mark()};
  Workspace workspace(*session().backend, group);
  const std::unique_ptr<Executable> executable = workspace.prepare(plan);
  executable->construct();
  executable->launch(1);
  const Timing timing = executable->wait();
  // The double has one clock for all communication, so there one stream's wait can delay another.
  EXPECT_TRUE(is_on_the_double() || executable->mark_times().at(0) < timing.computing_us);
  EXPECT_GE(executable->mark_times().at(1), timing.computing_us);
}

}  // namespace
}  // namespace collbench::conformance

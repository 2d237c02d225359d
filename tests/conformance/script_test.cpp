#include <gtest/gtest.h>

#include "collbench/core/measure/workspace.hpp"
#include "collbench/core/plan/step_plan.hpp"
#include "collbench/sources/traces/replay.hpp"
#include "session.hpp"

namespace collbench::conformance {
namespace {

// Marks that follow a long compute in the script, with no wait between, are reached during it.
TEST(Scripts, LetCommunicationPassComputeThatItDoesNotWaitFor) {
  const Group& group = *session().group;
  if (group.size() > 1) {
    GTEST_SKIP() << "with peers, the order would depend on their speed";
  }
  const std::vector<TracedOperation> calls{{.count = 1}, {.count = 2}};
  Plan plan = make_step_plan(replay_of(calls), {}, group.member(), nullptr);
  plan.script.insert(plan.script.begin(), Compute{4096});
  plan.computes = true;
  Workspace workspace(*session().backend, group);
  const std::unique_ptr<Executable> executable = workspace.prepare(plan);
  executable->construct();
  executable->launch(1);
  const Timing timing = executable->wait();
  EXPECT_LT(executable->mark_times().at(1), timing.computing_us);
}

}  // namespace
}  // namespace collbench::conformance

#include "collbench/core/measure/case.hpp"

#include "collbench/core/plan/step_plan.hpp"
#include "collbench/core/plan/units.hpp"

namespace collbench {

Plan plan_of(const Case& spec, const Workload& workload, Member member, BufferRules rules) {
  if (const auto* const step = std::get_if<StepCase>(&spec.kind)) {
    return make_step_plan(*step->step, spec.load, member, rules);
  }
  Plan plan =
      make_plan(workload, spec.load.communicates ? strategy_of(spec) : kGrouped, member, rules);
  if (spec.load.compute_slices > 0) {
    plan.computes = true;
    plan.script = {Issue{{0, plan.steps.size()}}, Compute{spec.load.compute_slices}};
  }
  return plan;
}

}  // namespace collbench

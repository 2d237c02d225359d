#include "collbench/core/measure/case.hpp"

#include "collbench/core/plan/step_plan.hpp"
#include "collbench/core/plan/units.hpp"

namespace collbench {

Workload workload_of(const Case& spec) {
  const CaseId& id = spec.id;
  if (id.step || !spec.load.communicates) {
    return {};
  }
  Workload workload{spec.operations.empty() ? id.operations() : spec.operations,
                    id.placement,
                    id.allocation,
                    id.registration,
                    spec.may_garble,
                    id.wire};
  if (spec.strategy.fusion == Fusion::storage) {
    workload.operations = stored_flat(workload, spec.strategy.lanes, id.ranks);
  }
  return workload;
}

Plan plan_of(const Case& spec, const Workload& workload, Member member, BufferRules rules) {
  if (spec.id.step) {
    return make_step_plan(*spec.id.step, spec.load, member, rules);
  }
  Plan plan = make_plan(workload, spec.load.communicates ? spec.strategy : kGrouped, member, rules);
  if (spec.load.compute_slices > 0) {
    plan.computes = true;
    plan.script = {Issue{{0, plan.steps.size()}}, Compute{spec.load.compute_slices}};
  }
  return plan;
}

}  // namespace collbench

#include "collbench/core/case/case.hpp"

#include "collbench/core/plan/call_tensors.hpp"
#include "collbench/core/plan/step_plan.hpp"

namespace collbench {
namespace {

const BatchCase* batch_in(const Case& spec) {
  const auto* const link = std::get_if<LinkCase>(&spec.kind);
  return link != nullptr ? &link->transfer : std::get_if<BatchCase>(&spec.kind);
}

}  // namespace

Workload workload_of(const Case& spec) {
  const BatchCase* const batch = batch_in(spec);
  if (batch == nullptr || !spec.load.communicates) {
    return {};
  }
  Workload workload{batch->operations(), batch->placement,  batch->allocation,
                    batch->registration, batch->may_garble, batch->wire};
  if (const auto* const link = std::get_if<LinkCase>(&spec.kind);
      link != nullptr && link->is_round_trip) {
    workload.operations.back().collective = CollectiveId::gather;
  }
  if (batch->strategy.fusion == Fusion::storage) {
    workload.operations = stored_flat(workload, batch->strategy.lanes);
  }
  return workload;
}

const TrainingStep& training_step_of(const Case& spec) {
  static const TrainingStep no_step;
  const auto* const step = std::get_if<StepCase>(&spec.kind);
  const TrainingStep* const own =
      step == nullptr ? nullptr : (spec.load.communicates ? step->step : step->bare_pipeline).get();
  return own != nullptr ? *own : no_step;
}

Strategy strategy_of(const Case& spec) {
  const BatchCase* const batch = batch_in(spec);
  return batch != nullptr ? batch->strategy
                          : Strategy{.recorded = std::get<StepCase>(spec.kind).graph};
}

Plan plan_of(const Case& spec, const Workload& workload, Member member, BufferRules rules) {
  const Strategy strategy = spec.load.communicates ? strategy_of(spec) : kGrouped;
  if (const auto* const step = std::get_if<StepCase>(&spec.kind)) {
    Plan plan = spec.load.communicates || !step->bare_pipeline
                    ? make_step_plan(*step->step, spec.load, member, rules)
                    : make_step_plan(*step->bare_pipeline,
                                     {.compute_slices = spec.load.compute_slices}, member, rules);
    plan.recorded = strategy.recorded;
    plan.library = spec.library;
    return plan;
  }
  Plan plan = make_plan(workload, strategy, member, rules);
  plan.library = spec.library;
  if (spec.load.compute_slices > 0) {
    plan.computes = true;
    plan.script = {Issue{{0, plan.actions.size()}}, Compute{spec.load.compute_slices}};
  }
  return plan;
}

std::vector<Operation> operations_on_wire(const Case& spec) {
  const BatchCase* const batch = batch_in(spec);
  return batch != nullptr ? batch->operations(batch->wire)
                          : std::get<StepCase>(spec.kind).step->calls();
}

}  // namespace collbench

// The cases of a trace or a step file: one for each way to launch its calls.

#include <fmt/format.h>

#include "collbench/app/cases/cases.hpp"
#include "collbench/base/text.hpp"
#include "collbench/core/plan/step_fusion.hpp"
#include "collbench/sources/traces/trace.hpp"

namespace collbench {
namespace {

std::string runs_note(const std::vector<Workload>& runs) {
  constexpr std::size_t kMostShown = 6;
  if (runs.empty()) {
    return "nothing can be fused, so every strategy is the same as each: no two calls in a row "
           "share their collective, type, reduction, root, group and kind on all of their ranks";
  }
  const auto calls_in = [](const Workload& run) { return run.operations.size(); };
  const auto label_of = [](const Workload& run) {
    const Operation& call = run.operations.front();
    return fmt::format("{} {}", describe(call.collective).name, info(call.dtype).name);
  };
  const auto text_of = [&](const std::vector<Workload>& alike) {
    return fmt::format("{} ({} calls in {})", label_of(alike.front()), sum_of(alike, calls_in),
                       count_of(alike.size(), "run"));
  };
  return "the calls that can be fused are " +
         first_few(mapped(grouped_by(runs, label_of), text_of), kMostShown);
}

std::vector<Strategy> ways_to_fuse(const Request& request, const Inputs& inputs, CaseList& list) {
  const bool tunes = request.tuning != Tuning::none;
  if (!tunes && request.launches.strategies == std::vector{kEach}) {
    return {kEach};
  }
  const int ranks = inputs.partition->group_size();
  const std::vector<Workload> runs = fusible_runs(*inputs.traced_step, ranks);
  list.notes.push_back(runs_note(runs));
  return tunes || (request.all_strategies && runs.empty())
             ? candidates_for_runs(request.launches, runs, ranks)
             : combinations_of(request.launches);
}

}  // namespace

CaseList trace_cases(const Request& request, const Inputs& inputs) {
  CaseList list;
  const bool may_skip = request.all_strategies || request.tuning != Tuning::none;
  for (const Strategy& strategy : ways_to_fuse(request, inputs, list)) {
    StepCase step{.name = trace_name_of(request.source.trace.path),
                  .step = inputs.traced_step,
                  .graph = request.launches.recorded.front(),
                  .fused_by = strategy};
    if (strategy.name != kEach.name) {
      step.step = std::make_shared<const TrainingStep>(
          fuse_runs(*step.step, strategy, inputs.partition->group_size()));
    }
    list.cases.push_back({.kind = std::move(step), .request = may_skip ? 0 : list.cases.size()});
  }
  return list;
}

}  // namespace collbench

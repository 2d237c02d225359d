#pragma once

#include <vector>
#include "collbench/core/plan/plan.hpp"
#include "collbench/core/workload/training_step.hpp"

namespace collbench {

// One lane, on which the batches take turns in the same memory. Without compute it has marks.
Plan make_step_plan(const TrainingStep& step, Load load, Member member, BufferRules rules);

// What runs between a mark and the one before it.
struct MarkedWork {
  std::size_t row = 0;
  bool is_copy = false;

  bool operator==(const MarkedWork&) const = default;
};

// For each mark. It is the same on every rank.
std::vector<MarkedWork> marked_work(const TrainingStep& step);

}  // namespace collbench

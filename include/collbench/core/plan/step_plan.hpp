#pragma once

#include <vector>
#include "collbench/core/plan/plan.hpp"
#include "collbench/core/workload/training_step.hpp"

namespace collbench {

// The batches of a stream take turns in the same memory. Without compute there is one stream, and
// the script has marks. For the rank kEveryRank it has the calls of all ranks and no script, so it
// can only be inspected.
Plan make_step_plan(const TrainingStep& step, Load load, Member member, BufferRules rules);

// What runs between a mark and the one before it.
struct MarkedWork {
  std::size_t row = 0;
  bool is_copy = false;

  bool operator==(const MarkedWork&) const = default;
};

// One for each mark of that rank's plan.
std::vector<MarkedWork> marked_work(const TrainingStep& step, int rank);

}  // namespace collbench

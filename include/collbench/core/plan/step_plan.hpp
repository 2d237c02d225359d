#pragma once

#include "collbench/core/plan/plan.hpp"
#include "collbench/core/workload/training_step.hpp"

namespace collbench {

// The batches of a stream take turns in the same memory. Without compute there is one stream, and
// the script has marks. For the rank kEveryRank it has the calls of all ranks and no script, so it
// can only be inspected.
Plan make_step_plan(const TrainingStep& step, Load load, Member member, BufferRules rules);

}  // namespace collbench

// Where the time of a training step goes.
#pragma once

#include "collbench/results/figure.hpp"

namespace collbench {

// Fills in the breakdown, and its totals by phase and by kind of group.
void add_breakdown(CaseRecord& step, std::vector<StepShare> shares);

// Such as "allgather float16 4096". Empty for a total over several sizes.
std::string call_text(const StepShare& share);

// An indented table: each kind of group, or else each phase, with its calls under it.
std::string breakdown_text(const CaseRecord& step, TimeUnit unit);

}  // namespace collbench

#pragma once

#include "collbench/core/measure/candidate.hpp"
#include "collbench/core/measure/loaded_case.hpp"

namespace collbench {

// The measurement loop, for every back end, collective and strategy: check, warm up, time, and on
// the last turn check again. Collective over the world. Throws CaseFailure for wrong data.
void measure_turn(LoadedCase& loaded, Candidate& candidate, const Schedule& schedule, bool is_last);

}  // namespace collbench

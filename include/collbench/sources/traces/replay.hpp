// Makes a step to run from a job's traces.
#pragma once

#include "collbench/sources/steps/step_file.hpp"
#include "collbench/sources/traces/job.hpp"

namespace collbench {

// The calls for a run on that many ranks: exactly the job's if it had as many and each has a trace,
// and else a mirror of the first trace. Calls that all ranks make alike are under kEveryRank. The
// notes say what was read, assumed and left out. Throws InputError if no call is left.
StepFile replay_of(TracedJob job, int ranks, std::vector<std::string>& notes);

// The same for the first trace's own calls, each without its group.
void list_calls(TracedJob job, std::vector<std::string>& notes,
                const std::function<void(const Operation& call)>& take);

}  // namespace collbench

// From a framework's schedules to the calls that are listed, and to the step that is run.
#pragma once

#include <vector>

#include "collbench/core/case/case.hpp"
#include "collbench/sources/parallel/framework.hpp"
#include "collbench/sources/steps/step_file.hpp"

namespace collbench {

// One rank's calls, as a step file has them. Throws InputError past a limit.
std::vector<FileCall> calls_of_rank(const Transformer& model, const ParallelJob& job, int rank);

// The step as that rank runs it. Throws InputError past a limit, and for a job of one rank.
StepCase parallel_step(const std::string& name, const Transformer& model, const ParallelJob& job,
                       int own_rank);

}  // namespace collbench

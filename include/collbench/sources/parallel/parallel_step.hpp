// From a framework's schedules to the calls that are listed, and to the step that is run.
#pragma once

#include <vector>

#include "collbench/sources/parallel/framework.hpp"
#include "collbench/sources/steps/step_file.hpp"

namespace collbench {

// One rank's calls, as a step file has them. Throws InputError past a limit.
std::vector<FileCall> calls_of_rank(const Transformer& model, const ParallelJob& job, int rank);

}  // namespace collbench

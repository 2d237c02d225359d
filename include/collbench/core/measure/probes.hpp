#pragma once

#include "collbench/core/measure/candidate.hpp"
#include "collbench/core/measure/loaded_case.hpp"

namespace collbench {

// Measures the time spent copying and each rank's lateness. These use extra batches, since timing
// them would change the latency. Collective over the world. It may spoil the outputs.
void run_probes(LoadedCase& loaded, Candidate& candidate, const Schedule& schedule);

// How the library runs the case's calls, from an extra batch. Collective over the world.
std::vector<LibraryUse> probe_library(LoadedCase& loaded);

}  // namespace collbench

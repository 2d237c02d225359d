#pragma once

#include "collbench/core/measure/candidate.hpp"
#include "collbench/core/measure/loaded_case.hpp"

namespace collbench {

// Adds what takes batches of its own, because looking would change the latency: the share of
// copying, and each rank's lateness. Collective over the world. It may spoil the outputs.
void run_probes(LoadedCase& loaded, Candidate& candidate, const Schedule& schedule);

}  // namespace collbench

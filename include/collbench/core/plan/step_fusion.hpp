// Applies a strategy to the calls of a trace or a step file.
//
// A run is two or more calls that differ only in size, and that follow each other on every member
// of their group. All members then launch it alike and with nothing in between, so a fused step is
// as well matched and as free of deadlock as the original. Sends, receives and calls with a count
// for each rank are in no run.
#pragma once

#include <vector>

#include "collbench/core/plan/call_tensors.hpp"
#include "collbench/core/workload/training_step.hpp"

namespace collbench {

// Each run once, however many ranks share it. The step must have the calls of all its ranks.
std::vector<Workload> fusible_runs(const TrainingStep& step, int ranks);

// The tensors of each launch, in the order of issue. Several that are not packed form a group.
std::vector<CallTensors> launches_of_run(const Workload& run, const Strategy& strategy, int ranks);

// The same step with each run launched by the strategy.
TrainingStep fuse_runs(const TrainingStep& step, const Strategy& strategy, int ranks);

}  // namespace collbench

#pragma once

#include <span>

#include "collbench/core/workload/training_step.hpp"
#include "collbench/sources/traces/trace.hpp"

namespace collbench {

// Notes it if the operations are on groups of several sizes.
void note_group_sizes(Trace& trace);

// A run has groups of one size. This keeps the operations on groups of that size, or else those of
// the size that moves the most, and notes what differs.
void fit_to_ranks(Trace& trace, int ranks);

TrainingStep replay_of(std::span<const TracedOperation> operations);

}  // namespace collbench

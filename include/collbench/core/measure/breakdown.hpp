#pragma once

#include <span>
#include <vector>

#include "collbench/core/workload/training_step.hpp"
#include "collbench/results/result.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench {

// Collective over the world. Says where a training step's time went in its median repeat, from this
// rank's marks in each repeat. It adds nothing if no rank has marks.
//
// If all ranks issue the same calls, the rows add up to the latency. Otherwise the rows of each
// kind of group are those of the rank that spent longest in that kind, its waits for its peers
// included.
void measure_breakdown(CaseRecord& record, const TrainingStep& step,
                       std::span<const std::vector<double>> own_marks_us, const Group& group);

}  // namespace collbench

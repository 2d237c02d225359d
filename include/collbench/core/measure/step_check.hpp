#pragma once

#include <cstdint>
#include <string_view>

#include "collbench/core/plan/backend.hpp"
#include "collbench/core/workload/training_step.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench {

// Collective over the world. A step's batches overwrite each other, so each is filled, launched and
// checked on its own, by the executable that is timed. Throws CaseFailure.
void check_each_batch(const TrainingStep& step, const Plan& plan, Executable& executable,
                      const Group& group, std::uint64_t& seed, std::string_view launch);

}  // namespace collbench

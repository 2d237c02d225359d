#pragma once

#include <memory>
#include <vector>

#include "collbench/app/options.hpp"
#include "collbench/core/measure/case.hpp"

namespace collbench {

// bench_step's: one for a trace, and for a model one for each type, reduction and bucket size.
std::vector<Case> step_cases(const Options& options,
                             const std::shared_ptr<const Partition>& partition);

}  // namespace collbench

#pragma once

#include <vector>

#include "collbench/tools/analysis/result_field.hpp"
#include "collbench/tools/analysis/saved_run.hpp"

namespace collbench {

// Joins each row of `benchmarks` with its entry in `cases`, and a case's repetitions with each
// other. Throws InputError with the cause alone.
std::vector<SavedCase> read_cases(const ResultField& rows, const ResultField& entries);

}  // namespace collbench

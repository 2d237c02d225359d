#pragma once

#include <vector>

#include "collbench/app/options.hpp"
#include "collbench/measure/case.hpp"

namespace collbench {

// Every combination that the options ask for and the filter keeps, under unique names. Throws
// InputError if there is none.
std::vector<Case> select_cases(const Options& options, int ranks);

}  // namespace collbench

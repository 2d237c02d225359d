#pragma once

#include "collbench/results/check.hpp"

namespace collbench {

// Derives the findings of the tests, in place of any that were derived before, and each test's
// typical bandwidth. The worst findings come first.
void judge(ClusterCheck& check);

// What to say about a run that failed in this way: `wrong_data`, `no_memory`, `hang` or `died`.
std::string advice_on_failure(std::string_view kind);

}  // namespace collbench

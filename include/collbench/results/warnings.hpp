#pragma once

#include "collbench/results/record.hpp"

namespace collbench {

// The reasons not to trust a measured case's time, such as `unconverged` and `drift`.
std::vector<Warning> warnings_about(const CaseRecord& record);

// For a case that packs tensors that fit in the GPU's L2 cache.
Warning in_cache_warning();
// For a repeat that took 100 times the median, and over 0.1 s. The record has samples.
std::optional<Warning> stall_warning(const CaseRecord& record);

// One for each kind, with the number of cases and the first of them.
std::vector<Warning> summarize_warnings(const Run& run);

}  // namespace collbench

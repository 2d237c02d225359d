// The options of bench_step.
#pragma once

#include <vector>

#include "collbench/app/option_table.hpp"

namespace collbench {

void use_step_defaults(Options& options);

// Those of the collectives' options that apply to bench_step, and its own.
std::vector<OptionGroup> step_option_table(ParsedOptions& parsed);

void settle_step(ParsedOptions& parsed);

}  // namespace collbench

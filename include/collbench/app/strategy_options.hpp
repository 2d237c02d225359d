#pragma once

// The options that choose, combine and tune launch strategies.

#include <vector>

#include "collbench/app/option_table.hpp"

namespace collbench {

OptionGroup strategy_options(Options& options);

// Completes `options.launches` from what was given.
void settle_strategies(ParsedOptions& parsed);

}  // namespace collbench

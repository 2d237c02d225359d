// The files that the options name. Rank 0 reads them, so the other hosts need no copy.
#pragma once

#include "collbench/app/options.hpp"
#include "collbench/runtime/ranks/world.hpp"

namespace collbench {

// Collective. Fills in the layouts, the model and the trace. Throws InputError on every rank.
void read_input_files(Options& options, const World& world);

}  // namespace collbench

#pragma once

#include "collbench/core/workload/collective.hpp"

namespace collbench {

// Whole benchmark programs. Every rank returns the same exit status.
int benchmark_main(CollectiveId collective, int argc, const char* const* argv);
int step_main(int argc, const char* const* argv);
int check_main(int argc, const char* const* argv);
int links_main(int argc, const char* const* argv);

}  // namespace collbench

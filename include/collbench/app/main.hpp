#pragma once

#include "collbench/workload/collective.hpp"

namespace collbench {

// A whole benchmark program. Every rank returns the same exit status.
int benchmark_main(CollectiveId collective, int argc, const char* const* argv);

}  // namespace collbench

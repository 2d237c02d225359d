#pragma once

#include <string>

#include "collbench/app/backend_choice.hpp"
#include "collbench/app/options/request.hpp"
#include "collbench/results/result.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench {

// Identifies the build, which must be the same on all ranks. MPI must be running.
std::string build_text();

// Collective.
RunInfo describe_run(const Request& request, const ChosenBackend& chosen, const Group& group);

}  // namespace collbench

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "collbench/app/backend_choice.hpp"
#include "collbench/app/options.hpp"
#include "collbench/results/result.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench {

// All that must be the same in the programs of one job. MPI must be running.
std::string build_text();

// Collective. `command` starts with the program.
RunInfo describe_run(const Options& options, const std::vector<std::string>& command,
                     const ChosenBackend& chosen, const Group& group);

}  // namespace collbench

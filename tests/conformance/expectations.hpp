#pragma once

#include "collbench/core/measure/case.hpp"

namespace collbench::conformance {

// Collective. Runs the case, and expects the right data and a time for each repeat. If the back end
// refuses it, expects that to be its right, and gives the reason.
std::optional<std::string> expect_to_run_right(const Case& spec);

}  // namespace collbench::conformance

// --overlap: a case's communication alone, its compute alone, and both together.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "collbench/core/measure/runner.hpp"

namespace collbench {

// Collective. The slices of compute that take as long as --overlap says, or else as long as the
// communication of the first of these cases that runs.
std::uint64_t calibrate_compute(Runner& runner, std::span<const Case* const> cases,
                                const Schedule& schedule);

// The case without its compute, and without its communication.
std::array<Case, 2> separate_runs_of(const Case& spec);

}  // namespace collbench

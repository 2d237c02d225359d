#pragma once

#include <vector>

#include "collbench/app/backend_choice.hpp"
#include "collbench/results/result.hpp"
#include "collbench/runtime/ranks/world.hpp"

namespace collbench {

// Collective. What the placement of the ranks says against all of a run's times.
std::vector<Warning> warnings_about_setup(const World& world, const ChosenBackend& chosen);

}  // namespace collbench

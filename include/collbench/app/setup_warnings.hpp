#pragma once

#include <vector>

#include "collbench/app/backend_choice.hpp"
#include "collbench/results/result.hpp"
#include "collbench/runtime/ranks/world.hpp"

namespace collbench {

// Collective. Warns if the ranks' placement on cores or GPUs makes the run's times unreliable.
std::vector<Warning> warnings_about_setup(const World& world, const ChosenBackend& chosen);

}  // namespace collbench

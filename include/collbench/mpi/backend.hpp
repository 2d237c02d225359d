#pragma once

#include <memory>

#include "collbench/plan/backend.hpp"
#include "collbench/timeline/timeline.hpp"
#include "collbench/world/world.hpp"

namespace collbench {

// Collective. MPI's collectives on host memory.
std::unique_ptr<Backend> make_mpi_backend(const World& world, const Timeline& timeline);

}  // namespace collbench

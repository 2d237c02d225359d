#pragma once

#include <memory>

#include "collbench/plan/backend.hpp"
#include "collbench/timeline/timeline.hpp"
#include "collbench/world/group.hpp"

namespace collbench {

// Collective. MPI's collectives on host memory.
std::unique_ptr<Backend> make_mpi_backend(const Group& group, const Timeline& timeline);

}  // namespace collbench

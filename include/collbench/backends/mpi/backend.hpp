#pragma once

#include <memory>

#include "collbench/backends/timeline/timeline.hpp"
#include "collbench/core/plan/backend.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench {

// Collective. MPI's collectives on host memory.
std::unique_ptr<Backend> make_mpi_backend(const Group& group, const Timeline& timeline);

}  // namespace collbench

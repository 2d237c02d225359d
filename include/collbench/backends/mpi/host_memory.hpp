#pragma once

#include <cstdint>
#include <vector>

#include "collbench/core/plan/backend.hpp"
#include "collbench/runtime/host/cgroup.hpp"

namespace collbench {

// The host's memory, that of these cgroups, and the process's own limits. Linux grants more than it
// has and kills the process later, so allocating proves nothing.
std::vector<MemoryPool> host_memory_pools(const std::vector<MemoryCgroup>& cgroups);

// An estimate of what MPI allocates inside the plan's calls.
std::uint64_t mpi_scratch_bytes(const Plan& plan);

}  // namespace collbench

#pragma once

#include <map>
#include <memory>

#include "collbench/backends/mpi/algorithms.hpp"
#include "collbench/backends/mpi/types.hpp"
#include "collbench/backends/timeline/timeline.hpp"
#include "collbench/core/plan/backend.hpp"
#include "collbench/core/plan/storage.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench {

// What the cases of a run share.
struct MpiContext {
  const Group& group;
  const Timeline& timeline;
  MpiTypes types;
  MpiControls controls{group};
  std::map<Lane, Communicator> lanes;  // Made as plans need them.
};

Allocator host_allocator();

std::unique_ptr<Arena> make_mpi_arena(std::uint64_t bytes, MpiContext& context);

}  // namespace collbench

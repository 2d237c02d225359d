#pragma once

#include <memory>
#include <vector>

#include "collbench/mpi/types.hpp"
#include "collbench/plan/backend.hpp"
#include "collbench/plan/storage.hpp"
#include "collbench/timeline/timeline.hpp"
#include "collbench/world/group.hpp"

namespace collbench {

// What the cases of a run share.
struct MpiContext {
  const Group& group;
  const Timeline& timeline;
  MpiTypes types;
  std::vector<Communicator> lanes;  // Made as plans need them.
};

Allocator host_allocator();

std::unique_ptr<Arena> make_mpi_arena(std::uint64_t bytes, MpiContext& context);

}  // namespace collbench

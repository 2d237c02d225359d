#pragma once

#include <memory>
#include <vector>

#include "collbench/mpi/calls.hpp"
#include "collbench/plan/backend.hpp"
#include "collbench/timeline/timeline.hpp"
#include "collbench/world/world.hpp"

namespace collbench {

// What the cases of a run share.
struct MpiContext {
  const World& world;
  const Timeline& timeline;
  MpiCalls calls;
  std::vector<Communicator> lanes;  // Made as plans need them.
};

std::unique_ptr<Executable> make_mpi_executable(const Plan& plan, MpiContext& context);

}  // namespace collbench

#pragma once

#include <memory>

#include "collbench/plan/backend.hpp"
#include "collbench/timeline/timeline.hpp"
#include "collbench/world/world.hpp"

namespace collbench::conformance {

// What all the tests of a run share. GoogleTest gives no way to pass it to them.
struct Session {
  World world;
  Timeline timeline{world.rank()};
  std::unique_ptr<Backend> backend;
};

Session& session();

}  // namespace collbench::conformance

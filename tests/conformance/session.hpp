#pragma once

#include <memory>
#include <optional>

#include "collbench/backends/timeline/timeline.hpp"
#include "collbench/core/measure/case.hpp"
#include "collbench/core/plan/backend.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench::conformance {

// What all the tests of a run share. GoogleTest gives no way to pass it to them.
struct Session {
  Watchdog watchdog;
  World world{watchdog};
  Timeline timeline{world.rank()};
  std::optional<Group> group;
  std::unique_ptr<Backend> backend;
};

Session& session();

inline Plan plan_of(const Case& spec, Member member) {
  return collbench::plan_of(spec, workload_of(spec), member, session().backend->buffer_rules());
}

}  // namespace collbench::conformance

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

inline Plan plan_to_screen(const Case& spec) {
  return collbench::plan_to_screen(spec, workload_of(spec), session().backend->buffer_rules());
}

inline bool is_on_the_double() {
  return session().backend->describe().name == "nccl-simulated";
}

// A case of this kind on the session's groups.
template <typename Kind>
Case case_of(Kind kind) {
  return {std::move(kind), std::make_shared<const Partition>(session().group->partition())};
}

}  // namespace collbench::conformance

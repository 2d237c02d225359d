#pragma once

#include "collbench/runtime/ranks/world.hpp"

namespace collbench {

// Collective. Brings this process to the state that a long job is in, so that the time of a case
// does not depend on which cases ran before it. A case's own warm-up cannot do that.
void reach_steady_state(const World& world);

}  // namespace collbench

#pragma once

#include <cstdint>
#include <vector>

#include "collbench/core/measure/case.hpp"

namespace collbench {

// How many more repeats to time before asking again; 0 to stop. Every rank must pass the same
// arguments, or they would disagree on the number of collectives.
std::uint64_t next_burst(const Schedule& schedule, const std::vector<double>& samples_us,
                         double seconds_spent);

}  // namespace collbench

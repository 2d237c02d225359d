#pragma once

#include <optional>
#include <string>

#include "collbench/results/check.hpp"

namespace collbench {

// Estimates what the check's faults add to a training step that moves `bus_bytes`. `whole` is the
// bus bandwidth of the whole job, and `sound` that without the excluded hosts, if they were
// measured.
std::string cost_of_faults(const ClusterCheck& check, std::string_view step, double bus_bytes,
                           std::optional<double> whole, std::optional<double> sound);

}  // namespace collbench

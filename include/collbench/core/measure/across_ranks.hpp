#pragma once

// From each rank's own times to those of the job. All are collective over the world, and leave
// idle ranks out.

#include <optional>
#include <span>
#include <vector>

#include "collbench/core/case/case_id.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench {

// Replaces this rank's time for each repeat with the job's.
void combine(std::span<double> times_us, AcrossRanks across, const Group& group);

std::vector<std::optional<double>> rank_medians(const std::vector<double>& own_us,
                                                const Group& group);

// Each group's latency, from its slowest rank in each repeat. Empty if no groups were asked for.
std::vector<double> group_medians(std::vector<double> own_us, const Group& group);

}  // namespace collbench

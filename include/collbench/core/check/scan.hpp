// Which parts to test together, in a number of rounds that does not grow with the cluster.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "collbench/results/check.hpp"

namespace collbench {

// Disjoint groups that run side by side, as places in the list of parts.
using RoundGroups = std::vector<std::vector<std::size_t>>;

// Runs a round, and adds its measurements to the test.
using RunRound = std::function<void(const RoundGroups&)>;

// A test of transfers pairs the parts up to four times, and each pairing takes a round for each
// direction. A test inside hosts runs on all, and up to twice more on those that look bad. A test
// across hosts runs once, on all together.
void scan(const ClusterTest& test, std::span<const HostPart> parts, const RunRound& run);

}  // namespace collbench

// What each rank can see of its host, for the audit. These functions are collective.
#pragma once

#include <vector>

#include "collbench/core/check/audit.hpp"
#include "collbench/core/plan/backend.hpp"
#include "collbench/runtime/ranks/world.hpp"

namespace collbench {

// For each rank, its host and its place there.
std::vector<HostPart> parts_of_ranks(const World& world);

// The hosts that keep NCCL from starting, where others have GPUs. A benchmark would refuse to run
// or fall back to host memory, but to a check this is the very fault to report.
std::vector<CheckFinding> find_obstacles(const World& world, bool may_share_gpus);

std::vector<RankSetup> survey_ranks(const World& world, const BackendInfo& backend);

// `ip_bytes` went through this host's IP stack while the host sent `rail_bytes` to others.
std::vector<CheckFinding> find_tcp(const World& world, std::span<const RankSetup> ranks,
                                   double ip_bytes, double rail_bytes);

}  // namespace collbench

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collbench/world/world.hpp"

namespace collbench {

// What one rank can see.
struct RankGpus {
  std::string host;
  int local_rank = 0;
  std::vector<std::string> uuids;  // In the order of CUDA's device numbers.
  std::string why_none;
};

// Collective: every rank's view, from this rank's `uuids` and `why_none`.
std::vector<RankGpus> share_gpu_views(const World& world, const RankGpus& own);

struct GpuAssignment {
  std::vector<int> devices;            // For each rank; empty if there is a problem.
  bool shared = false;                 // Whether any GPU has several ranks.
  bool any_gpu = false;                // Whether any rank sees a GPU at all.
  std::optional<std::string> problem;  // The cause and the fix.
};

// Each rank takes the GPU of its local rank, or the only one it sees, as under Slurm's binding.
GpuAssignment assign_gpus(const std::vector<RankGpus>& ranks, bool may_share);

}  // namespace collbench

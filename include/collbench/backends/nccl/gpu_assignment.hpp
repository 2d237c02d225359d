#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collbench/runtime/ranks/world.hpp"

namespace collbench {

// What one rank can see, and what it was told to take.
struct RankGpus {
  std::string host;
  int local_rank = 0;
  std::vector<std::string> uuids;  // In the order of CUDA's device numbers.
  std::string why_none;
  std::optional<int> wanted;
  bool is_broken = false;  // It has a driver, and CUDA fails to start on it.
};

// Collective: every rank's view, from this rank's. It fills in `host` and `local_rank` itself.
std::vector<RankGpus> share_gpu_views(const World& world, const RankGpus& own);

struct GpuProblem {
  std::string headline;  // Such as "too few GPUs".
  std::string details;   // The hosts and ranks, and the fix.

  std::string text() const { return headline + ": " + details; }
};

struct GpuAssignment {
  std::vector<int> devices;  // For each rank; empty if there is a problem.
  bool shared = false;       // Whether any GPU has several ranks.
  bool any_gpu = false;      // Whether any rank sees a GPU at all.
  bool any_broken = false;
  std::optional<GpuProblem> problem;
};

// Each rank takes the GPU that it wants, else that of its local rank, or the only one that it sees,
// as under Slurm's binding.
GpuAssignment assign_gpus(const std::vector<RankGpus>& ranks, bool may_share);

}  // namespace collbench

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "collbench/backends/nccl/gpu_assignment.hpp"
#include "collbench/backends/timeline/timeline.hpp"
#include "collbench/core/plan/backend.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench {

// What was built in, and what this machine has.
struct GpuLibraries {
  std::string cuda;
  std::string nccl;
};
GpuLibraries describe_gpu_libraries();

// Collective. Finds the GPUs that each rank can see, without creating a context on any of them.
std::vector<RankGpus> survey_gpus(const World& world, std::optional<int> wanted = {});

struct NcclSettings {
  GpuAssignment gpus;
  bool host_clock = false;       // Time on the host until the stream is idle, and not with events.
  bool several_lanes = false;    // Any case of the run may communicate on several at once.
  bool overlaps_groups = false;  // A framework's step runs its groups' calls side by side.
  bool nccl_allocates = false;   // Even memory that is not registered comes from ncclMemAlloc.
  bool would_observe = false;    // NCCL is to be asked how it runs each case.
  bool observes = false;         // The back end sets it, if NCCL can be asked.
  int stream_priority = 0;       // Of the collectives. Compute has 0, and lower is more urgent.
  std::vector<std::string> variables_set;  // By the back end itself, as NAME=VALUE.
};

// Collective. Throws InputError on every rank if any of them cannot load NCCL.
std::unique_ptr<Backend> make_nccl_backend(const Group& group, const Timeline& timeline,
                                           const NcclSettings& settings);

}  // namespace collbench

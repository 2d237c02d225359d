// The pieces of a workload for which --tune-library looks for the best choice.
#pragma once

#include <span>
#include <vector>

#include "collbench/core/case/case.hpp"
#include "collbench/core/plan/backend.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench {

// A layout, or one of a step's distinct calls. That runs on all the groups that have it at once.
struct SizeToTune {
  Case spec;
  std::string label;
  LibraryCall kind;
  std::uint64_t bytes = 0;
  double calls = 1;  // In the whole workload.
};

struct SizesToTune {
  std::vector<SizeToTune> sizes;
  // NCCL asks a tuner about the sum of some of a group's calls, so no table can be made for those.
  bool has_lone_calls = true;
};

// Collective over the world. It is the same on every rank, but for the groups in a step's calls.
SizesToTune sizes_to_tune(std::span<const Case> cases, const Backend& backend, const Group& group);

// How often the workload has the case: a model may have many units alike.
double weight_of(const Case& spec);

}  // namespace collbench

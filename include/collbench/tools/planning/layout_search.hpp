// Ranks the ways to split a model over a job's GPUs.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collbench/tools/planning/simulation.hpp"

namespace collbench {

// The rest of a GPU's memory is left to the CUDA context, NCCL's buffers and fragmentation.
inline constexpr double kUsableMemoryShare = 0.9;

struct PlanGoal {
  Transformer model;
  // Gives every layout its type, sequence length and skew, and allows it uneven stages.
  ParallelJob basis;
  std::vector<FrameworkId> frameworks{FrameworkId::megatron, FrameworkId::torchtitan};
  int gpus = 1;
  std::uint64_t global_batch = 1;  // Sequences.
  double tflops = 1;
  std::uint64_t gpu_bytes = 0;
};

// A set of degrees, with its best micro-batch, interleaving and recomputation.
struct PlannedLayout {
  ParallelJob job;
  Estimate step;  // The sum of the next three.
  double compute_us = 0;
  double bubble_us = 0;
  std::array<double, kParallelisms.size()> exposed_by_kind_us{};
  double communication_us = 0;  // Alone, as bench_step times it.
  double memory_bytes = 0;
  std::size_t launches = 0;  // Of the rank that has the most.

  double exposed_us() const { return sum_of(exposed_by_kind_us); }
};

struct LayoutRanking {
  std::vector<PlannedLayout> layouts;  // The fastest first.
  std::size_t too_large = 0;
  std::optional<double> least_memory_bytes;  // Among those that are too large.
  // The layouts that could not be timed, by the run that they lack.
  std::map<std::string, std::size_t> lacking_sweep;

  std::size_t untimed() const {
    return sum_of(lacking_sweep, [](const auto& each) { return each.second; });
  }
};

LayoutRanking rank_layouts(const PlanGoal& goal, const Predictor& predictor);

// Whether --uneven-stages would allow more pipelines.
bool gains_from_uneven_stages(const PlanGoal& goal);

}  // namespace collbench

// What Megatron does around the modules: the reduction of gradients, and the pipeline.
#pragma once

#include <cstdint>
#include <vector>

#include "collbench/sources/parallel/megatron_modules.hpp"

namespace collbench::megatron {

// A stretch of a gradient buffer that one call reduces.
struct Bucket {
  const StridedGroup* group = nullptr;
  std::uint64_t elements = 0;
  std::size_t ready_at = 0;  // The latest of its parameters'.
};

// The layers of one virtual stage. Without interleaving a rank has one chunk.
struct Chunk {
  Module module;
  std::vector<Bucket> buckets;
};

// In the order of the buffers: that of the dense parameters, then that of the experts'.
std::vector<Bucket> buckets_of(const Rank& rank, const Module& module, bool is_first_stage);

// A module's forward or backward events with adjacent arithmetic joined. The reduction of each of
// these buckets starts once it is ready.
Pass as_pass(const Rank& rank, const Pass& events, std::vector<Bucket> buckets = {});
Pass start_reductions(const Rank& rank, const Chunk& chunk);
// All that follows the last backward pass. With --overlap-grad-reduce, every bucket has started.
Pass end_of_step(const Rank& rank, const std::vector<Chunk>& chunks);

// Parameters, gradients and Adam's state.
double state_bytes(const Rank& rank, const Chunk& chunk);

RankSchedule schedule(const Transformer& model, const ParallelJob& job, int number);

}  // namespace collbench::megatron

// The memory that one rank of torchtitan needs.
#include <algorithm>
#include <functional>

#include "collbench/sources/parallel/torchtitan.hpp"

namespace collbench::titan {
namespace {

double elements_held(const Block& block) {
  return static_cast<double>(sum_of(block.weights.shards) + sum_of(block.experts.shards));
}

double elements_gathered(const Block& block) {
  return static_cast<double>(sum_of(block.weights.shards)) * block.weights.group->size +
         static_cast<double>(sum_of(block.experts.shards)) * block.experts.group->size;
}

// The attention and the MLP each keep their input as it was gathered, with the whole sequence.
LayerActivations layer_activations(const Rank& rank, const Block& block) {
  LayerActivations bytes = activation_bytes(rank.model, rank.job, block.layer, true);
  bytes.whole += 2 * bytes.input * (rank.job.tp - 1);
  return bytes;
}

// For the weight, its gradient and Adam's two moments.
double state_bytes_per_weight(const Rank& rank) {
  constexpr double kFloat = sizeof(float);
  const double element = info(rank.job.dtype).bytes;
  if (uses_ddp(rank.job)) {
    // Its place in a bucket, and autocast's copy.
    return 5 * kFloat + (element < kFloat ? element : 0);
  }
  if (!rank.is_sharded()) {
    return 4 * element;
  }
  // A pipeline makes the sharded gradients only as it frees the whole ones.
  return (rank.job.pp > 1 ? 3 : 4) * kFloat;
}

double fsdp_buffer_bytes(const Rank& rank, const std::vector<Stage>& stages) {
  const double element = info(rank.job.dtype).bytes;
  double largest = 0;
  for (const Stage& stage : stages) {
    largest = std::max(largest, std::ranges::max(mapped(stage, elements_gathered)));
  }
  // One block's gradients, and their float32 copy for the reduce-scatter.
  const double reducing = largest * (element + sizeof(float));
  if (rank.job.pp == 1) {
    return reducing + 2 * largest * element;  // That block's weights, and the prefetched ones.
  }
  auto sizes = mapped(stages, [](const Stage& stage) { return sum_of(stage, elements_gathered); });
  const double accumulated = sum_of(sizes) * sizeof(float);
  std::ranges::sort(sizes, std::greater());
  const auto gathered = std::span(sizes).first(std::min(sizes.size(), kGatheredStages));
  return reducing + accumulated + sum_of(gathered) * element;
}

}  // namespace

double kept_bytes(const Rank& rank, const Stage& stage) {
  return sum_of(stage, [&](const Block& block) {
    if (block.kind != Block::Kind::layer) {
      return block.kind == Block::Kind::head ? logit_bytes(rank.model, rank.job) : 0;
    }
    const LayerActivations bytes = layer_activations(rank, block);
    return rank.job.recomputes ? bytes.input : bytes.whole;
  });
}

double resident_bytes(const Rank& rank, const std::vector<Stage>& stages) {
  double weights = 0;
  double recomputed = 0;
  for (const Stage& stage : stages) {
    weights += sum_of(stage, elements_held);
    for (const Block& block : stage) {
      if (rank.job.recomputes && block.kind == Block::Kind::layer) {
        recomputed = std::max(recomputed, layer_activations(rank, block).whole);
      }
    }
  }
  if (ties_embeddings(rank.model)) {
    weights -= elements_held(stages.front().front());
  }
  const double others_keys =
      static_cast<double>(rank.keys_and_values * info(rank.job.dtype).bytes) * (rank.job.cp - 1);
  return weights * state_bytes_per_weight(rank) + recomputed + others_keys +
         (rank.is_sharded() ? fsdp_buffer_bytes(rank, stages) : 0);
}

}  // namespace collbench::titan

// The weights of torchtitan's models, as one rank holds them.
#include "collbench/sources/parallel/torchtitan.hpp"

namespace collbench::titan {
namespace {

// FSDP cuts the first dimension, which it pads to a multiple of its ranks.
void add_weight(Unit& unit, std::uint64_t rows, std::uint64_t columns = 1) {
  const auto ranks = static_cast<std::uint64_t>(unit.group->size);
  unit.shards.push_back((rows + ranks - 1) / ranks * columns);
}

// FSDP makes these calls just before its reduce-scatter, by when a pipeline has accumulated the
// gradients in float32. Without FSDP they are part of the gradient norm and the optimizer's step.
void add_sum(const Rank& rank, Unit& unit, std::uint64_t count,
             CollectiveId collective = CollectiveId::allreduce) {
  if (rank.is_sharded() && rank.job.tp > 1) {
    unit.sums.push_back(rank.tensor.operation(
        collective, rank.job.pp > 1 ? DType::float32 : rank.job.dtype, count));
  }
}

// The projections into the latent spaces, and their norms, are whole on every rank.
void add_latent_attention(const Rank& rank, Unit& unit) {
  const Transformer& model = rank.model;
  const LatentAttention& latent = *model.latent;
  const std::uint64_t heads = rank.part_of(model.heads);
  if (latent.query_rank > 0) {
    add_weight(unit, latent.query_rank, model.hidden);
    add_weight(unit, latent.query_rank);
  }
  add_weight(unit, heads * model.head_size,
             latent.query_rank > 0 ? latent.query_rank : model.hidden);
  add_weight(unit, latent.key_value_rank + latent.rotary_size, model.hidden);
  add_sum(rank, unit, (latent.key_value_rank + latent.rotary_size) * model.hidden);
  add_weight(unit, latent.key_value_rank);
  add_weight(unit, heads * (model.head_size - latent.rotary_size + latent.value_size),
             latent.key_value_rank);
  add_weight(unit, model.hidden, heads * latent.value_size);
}

void add_attention(const Rank& rank, Unit& unit) {
  const Transformer& model = rank.model;
  const std::uint64_t queries = rank.part_of(model.heads) * model.head_size;
  const std::uint64_t keys = rank.part_of(model.key_value_heads) * model.head_size;
  for (const std::uint64_t rows : {queries, keys, keys}) {
    add_weight(unit, rows, model.hidden);
  }
  if (model.has_head_norms) {
    for (const std::uint64_t norm : {model.head_size, model.head_size}) {
      add_weight(unit, norm);
      add_sum(rank, unit, norm);
    }
  }
  if (design_of(model) == Design::gpt_oss) {
    // The four biases, and the sinks.
    for (const std::uint64_t rows :
         {queries, keys, keys, model.hidden, queries / model.head_size}) {
      add_weight(unit, rows);
    }
  }
  add_weight(unit, model.hidden, queries);
}

void add_mlp(const Rank& rank, Unit& unit, std::uint64_t inner) {
  add_weight(unit, rank.part_of(inner), rank.model.hidden);
  if (rank.model.has_gated_mlp) {
    add_weight(unit, rank.part_of(inner), rank.model.hidden);
  }
  add_weight(unit, rank.model.hidden, rank.part_of(inner));
}

// Each weight is one tensor for all of the rank's experts. Tensor parallelism cuts the experts only
// where there is no expert parallelism.
void add_experts(const Rank& rank, Unit& unit) {
  const Transformer& model = rank.model;
  const std::uint64_t count = model.experts.count / static_cast<std::uint64_t>(rank.job.ep);
  const std::uint64_t inner =
      rank.job.ep > 1 ? model.experts.inner : rank.part_of(model.experts.inner);
  const std::uint64_t matrix = inner * model.hidden;
  const auto sizes = design_of(model) == Design::gpt_oss
                         ? std::vector{2 * matrix, 2 * inner, matrix, model.hidden}
                         : std::vector{matrix, matrix, matrix};
  for (const std::uint64_t size : sizes) {
    if (cuts_within_experts(model, rank.job)) {
      add_weight(unit, count * size);
    } else {
      add_weight(unit, count, size);
    }
  }
}

void add_mixture(const Rank& rank, Block& block) {
  const Experts& experts = rank.model.experts;
  add_weight(block.weights, experts.count, rank.model.hidden);
  if (experts.has_router_bias) {
    add_weight(block.weights, experts.count);
  }
  add_experts(rank, rank.job.ep > 1 ? block.experts : block.weights);
  if (experts.shared_inner > 0) {
    add_mlp(rank, block.weights, experts.shared_inner);
    if (rank.scatters_gradient(rank.job.tokens() * experts.shared_inner)) {
      add_sum(rank, block.weights, rank.model.hidden * rank.part_of(experts.shared_inner),
              CollectiveId::reducescatter);
    }
  }
}

Block empty_block(const Rank& rank, Block::Kind kind, std::uint64_t layer = 0) {
  return {kind, layer, {&rank.shards}, {&rank.expert_shards}};
}

Block layer_block(const Rank& rank, std::uint64_t layer) {
  const Transformer& model = rank.model;
  Block block = empty_block(rank, Block::Kind::layer, layer);
  Unit& unit = block.weights;
  // The sums come in the order in which a model declares its modules, and only DeepSeek's has both
  // norms before the MLP.
  const auto add_sums_of_norms = [&] {
    add_sum(rank, unit, model.hidden);
    add_sum(rank, unit, model.hidden);
  };
  add_weight(unit, model.hidden);
  if (model.latent) {
    add_latent_attention(rank, unit);
    add_sums_of_norms();
  } else {
    add_attention(rank, unit);
  }
  add_weight(unit, model.hidden);
  if (model.has_experts(layer)) {
    add_mixture(rank, block);
  } else {
    add_mlp(rank, unit, model.inner);
  }
  if (!model.latent) {
    add_sums_of_norms();
  }
  return block;
}

}  // namespace

Stage stage_of(const Rank& rank, int stage) {
  const Transformer& model = rank.model;
  Stage blocks;
  if (stage == 0) {
    blocks.push_back(empty_block(rank, Block::Kind::embedding));
    add_weight(blocks.back().weights, rank.part_of(model.vocabulary), model.hidden);
  }
  const LayerRange layers = layers_of_stage(model, rank.job, stage);
  for (std::uint64_t layer = layers.first; layer < layers.end; ++layer) {
    blocks.push_back(layer_block(rank, layer));
  }
  if (layers.end == model.layers) {
    Unit& head = blocks.emplace_back(empty_block(rank, Block::Kind::head)).weights;
    add_weight(head, model.hidden);
    add_sum(rank, head, model.hidden);
    add_weight(head, rank.part_of(model.vocabulary), model.hidden);
  }
  return blocks;
}

}  // namespace collbench::titan

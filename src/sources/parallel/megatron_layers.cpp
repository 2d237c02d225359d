// The parts of Megatron's GPT model, each in the order of its forward pass.
#include <algorithm>
#include <utility>

#include "collbench/sources/parallel/megatron_modules.hpp"

namespace collbench::megatron {
namespace {

Module grouped_projection(const Rank& rank, double flops) {
  const Transformer& model = rank.model;
  const std::uint64_t outputs =
      rank.shard((model.heads + 2 * model.key_value_heads) * model.head_size);
  // With more ranks than key-value heads, a rank's outputs are not whole heads until gathered.
  const bool gathers = rank.shard(model.key_value_heads) == 0;
  const Module head_norm = norm(
      rank, {.elements = model.has_head_norms ? model.head_size : 0, .is_summed_over_tp = true});
  return declared_as(Declared::query,
                     chain({with_parameter(column_linear(rank, model.hidden, outputs, flops),
                                           {model.has_input_bias ? outputs : 0}),
                            gathers ? gather_over_tp(rank, rank.job.tokens() * outputs) : Module{},
                            head_norm, head_norm}));
}

// As with Transformer Engine, every rank of tp has a copy of the projections that compress.
Module latent_projection(const Rank& rank, double flops) {
  const Transformer& model = rank.model;
  const LatentAttention& latent = *model.latent;
  const std::uint64_t query_inputs = latent.query_rank > 0 ? latent.query_rank : model.hidden;
  const std::uint64_t queries = model.heads * model.head_size;
  const std::uint64_t keys_and_values =
      model.heads * (model.head_size - latent.rotary_size + latent.value_size);
  const std::uint64_t compressed = latent.key_value_rank + latent.rotary_size;
  const double for_a_weight =
      flops / static_cast<double>(model.hidden * (latent.query_rank + compressed) +
                                  query_inputs * queries + latent.key_value_rank * keys_and_values);
  const auto down = [&](std::uint64_t outputs) {
    return local_linear(replicated(rank, model.hidden * outputs),
                        for_a_weight * static_cast<double>(model.hidden * outputs));
  };
  const auto up = [&](std::uint64_t inputs, std::uint64_t outputs) {
    return column_linear(rank, inputs, rank.shard(outputs),
                         for_a_weight * static_cast<double>(inputs * outputs));
  };
  return chain({declared_as(Declared::query, down(latent.query_rank)),
                declared_as(Declared::key_value, down(compressed)),
                rank.splits_sequence ? gather_over_tp(rank, rank.own_tokens() * latent.rotary_size)
                                     : Module{},
                declared_as(Declared::head_norms,
                            chain({norm(rank, replicated(rank, latent.query_rank)),
                                   norm(rank, replicated(rank, latent.key_value_rank))})),
                declared_as(Declared::query, up(query_inputs, queries)),
                declared_as(Declared::key_value, up(latent.key_value_rank, keys_and_values))});
}

// One step round the ring of context parallelism. Odd places post their receive first.
Communication ring_shift(const Rank& rank, int direction, std::uint64_t count) {
  const auto neighbour = [&](int offset) {
    const int place = (rank.cp.place + offset + rank.cp.size) % rank.cp.size;
    return rank.number + (place - rank.cp.place) * rank.job.tp;
  };
  Communication shift{Parallelism::cp,
                      {message(CollectiveId::send, rank.job.dtype, count, neighbour(direction)),
                       message(CollectiveId::recv, rank.job.dtype, count, neighbour(-direction))}};
  if (rank.cp.place % 2 == 1) {
    std::ranges::reverse(shift.operations);
  }
  return shift;
}

// Transformer Engine passes the keys and values round the ring while it attends to those at hand.
// Backward they go the other way, and their gradients follow one step behind in the same message.
Module core_attention(const Rank& rank, double flops) {
  const Transformer& model = rank.model;
  const std::uint64_t heads =
      std::max<std::uint64_t>(1, rank.shard(model.latent ? model.heads : model.key_value_heads));
  const std::uint64_t count = rank.job.tokens() * heads * (model.head_size + model.value_size());
  const int steps = rank.cp.size;
  const double piece = flops / steps;
  Module module;
  for (int step = 0; step + 1 < steps; ++step) {
    overlap(module.forward, ring_shift(rank, 1, count), piece);
    overlap(module.backward, ring_shift(rank, -1, step == 0 ? count : 2 * count), 2 * piece);
  }
  module.forward.compute(piece);
  overlap(module.backward, steps > 1 ? ring_shift(rank, -1, count) : Communication{}, 2 * piece);
  return with_parameter(std::move(module), {model.has_sinks ? rank.shard(model.heads) : 0});
}

Module self_attention(const Rank& rank, const LayerFlops& flops) {
  const Transformer& model = rank.model;
  return chain({model.latent ? latent_projection(rank, flops.query_key_value)
                             : grouped_projection(rank, flops.query_key_value),
                declared_as(Declared::attention_output,
                            chain({core_attention(rank, flops.attention),
                                   row_linear(rank, rank.shard(model.heads * model.value_size()),
                                              model.has_output_bias, flops.output)}))});
}

std::uint64_t first_outputs(const Rank& rank, std::uint64_t inner) {
  return (rank.model.has_gated_mlp ? 2 : 1) * rank.shard(inner);
}

Module dense_mlp(const Rank& rank, std::uint64_t inner, const LayerFlops& flops) {
  const Transformer& model = rank.model;
  const std::uint64_t outputs = first_outputs(rank, inner);
  return chain({column_linear(rank, model.hidden, outputs, flops.mlp_in),
                with_parameter({}, {model.has_mlp_bias ? outputs : 0}),
                row_linear(rank, rank.shard(inner), model.has_mlp_bias, flops.mlp_out)});
}

Module local_experts(const Rank& rank, double flops) {
  const Transformer& model = rank.model;
  const std::uint64_t count = model.experts.count / static_cast<std::uint64_t>(rank.job.ep);
  const std::uint64_t inner = rank.shard(model.experts.inner);
  const std::uint64_t outputs = first_outputs(rank, model.experts.inner);
  const auto linear = [&](std::uint64_t width, std::uint64_t bias) {
    const auto own = [&](std::uint64_t elements) {
      return Parameter{.elements = elements, .is_split_over_ep = rank.job.ep > 1};
    };
    const double share =
        static_cast<double>(width) / static_cast<double>(count * (outputs + inner));
    return chain({local_linear(own(width * model.hidden), share * flops),
                  with_parameter({}, own(model.has_mlp_bias ? bias : 0))});
  };
  const Module expert = chain({linear(outputs, outputs), linear(inner, model.hidden)});
  return chain_of(std::vector(count, &expert));
}

// The load-balancing loss needs each expert's tokens in the whole microbatch, and the all-to-all
// needs each rank's.
Module router(const Rank& rank, bool has_loss) {
  const Experts& experts = rank.model.experts;
  Module module = with_parameter({}, replicated(rank, experts.count * rank.model.hidden));
  if (has_loss) {
    module.forward.call(rank.job.tp > 1 ? Parallelism::tp : Parallelism::cp,
                        rank.tp_cp.operation(CollectiveId::allreduce, DType::int64, experts.count));
  }
  module.forward.call(rank.job.ep > 1 ? Parallelism::ep : Parallelism::tp,
                      rank.tp_ep.operation(CollectiveId::allgather, DType::int64, experts.count));
  return with_parameter(std::move(module),
                        replicated(rank, experts.has_router_bias ? experts.count : 0));
}

// Each routed token travels with its probability, which is a row of one element.
Module routed_experts(const Rank& rank, double flops) {
  const std::uint64_t hidden = rank.model.hidden;
  const std::uint64_t rows = rank.own_tokens() * rank.model.experts.top_k;
  const Routing routing(rank.job, rows);
  const std::uint64_t received = routing.rows_received(rank.ep.place);
  const auto all_to_all = [&](const TensorSize& forward, const TensorSize& backward) {
    return calls(Parallelism::ep,
                 rank.ep.operation(CollectiveId::alltoallv, rank.job.dtype, forward),
                 rank.ep.operation(CollectiveId::alltoallv, rank.job.dtype, backward));
  };
  const TensorSize out = routing.dispatch(hidden);
  const TensorSize back = routing.combine(hidden);
  return chain(
      {all_to_all(out, back), all_to_all(routing.dispatch(1), routing.combine(1)),
       gather_over_tp(rank, received * hidden), gather_over_tp(rank, received),
       local_experts(rank, flops * static_cast<double>(received) / static_cast<double>(rows)),
       scatter_over_tp(rank, received * hidden), all_to_all(back, out)});
}

}  // namespace

Module transformer_layer(const Rank& rank, std::uint64_t layer) {
  const Transformer& model = rank.model;
  const LayerFlops flops = layer_flops(model, rank.job, layer);
  const bool has_experts = model.has_experts(layer);
  const std::uint64_t inner = has_experts ? model.experts.shared_inner : model.inner;
  const Module layer_norm = norm(rank, replicated(rank, model.hidden));
  const Module before_router = chain(
      {layer_norm, self_attention(rank, flops), declared_as(Declared::mlp, layer_norm),
       declared_as(Declared::shared_expert, inner > 0 ? dense_mlp(rank, inner, flops) : Module{})});
  const Module experts = has_experts ? routed_experts(rank, flops.experts) : Module{};
  const auto whole = [&](bool has_loss) {
    const Module mixture =
        has_experts ? declared_as(Declared::mlp, chain({router(rank, has_loss), experts}))
                    : Module{};
    return chain_of({&before_router, &mixture});
  };
  Module module = whole(true);
  if (rank.job.recomputes) {
    // The first forward pass runs without gradients, so the router leaves out its loss.
    const Module again{.backward = std::exchange(module.forward, whole(false).forward)};
    module = chain_of({&module, &again});
  }
  std::ranges::stable_sort(module.parameters, {}, &Parameter::place);
  const LayerActivations kept = activation_bytes(model, rank.job, layer, rank.splits_sequence);
  module.forward.kept_bytes = rank.job.recomputes ? kept.input : kept.whole;
  return module;
}

// Learned positions are added to the whole sequence, so it is split only afterwards.
Module embedding(const Rank& rank) {
  const Transformer& model = rank.model;
  Module sum = sum_over_tp(rank);
  if (model.learned_positions > 0) {
    sum.forward = {};
    sum.forward.call(Parallelism::tp,
                     rank.over_tp(CollectiveId::allreduce, rank.job.tokens() * model.hidden));
  }
  const Parameter words{.elements = rank.own_words() * model.hidden,
                        .is_tied_across_stages = model.ties_embeddings && rank.job.pp > 1};
  return chain({with_parameter({}, words),
                with_parameter(std::move(sum), {model.learned_positions * model.hidden})});
}

// The loss takes each token's largest logit, its label's logit and its sum of exponentials.
Module head(const Rank& rank) {
  const Transformer& model = rank.model;
  Module output = column_linear(rank, model.hidden, rank.own_words(), head_flops(model, rank.job));
  output.parameters.front().is_tied_across_stages = model.ties_embeddings;
  if (model.ties_embeddings && rank.job.pp == 1) {
    output.parameters.clear();
  }
  for (const Reduction reduction : {Reduction::max, Reduction::sum, Reduction::sum}) {
    output.forward.call(Parallelism::tp, rank.tp.operation(CollectiveId::allreduce, DType::float32,
                                                           rank.job.tokens(), reduction));
  }
  output.forward.kept_bytes = logit_bytes(model, rank.job);
  return chain({norm(rank, replicated(rank, model.hidden)), output});
}

}  // namespace collbench::megatron

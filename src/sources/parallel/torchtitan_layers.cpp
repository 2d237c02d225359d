// The calls and the arithmetic inside torchtitan's embedding, layers and head.
#include "collbench/sources/parallel/torchtitan.hpp"

namespace collbench::titan {
namespace {

void tensor_call(ShardedPass& out, CollectiveId collective, std::uint64_t count) {
  out.pass.call(Parallelism::tp, out.rank.tensor.operation(collective, out.rank.job.dtype, count));
}

void gather_sequence(ShardedPass& out) {
  tensor_call(out, CollectiveId::allgather, out.rank.activation);
}

void scatter_sequence(ShardedPass& out) {
  tensor_call(out, CollectiveId::reducescatter, out.rank.activation);
}

Operation routing_call(const Rank& rank, const TensorSize& size) {
  return rank.experts.operation(CollectiveId::alltoallv, rank.job.dtype, size);
}

// The rank attends to its own keys while those of the others arrive.
void attend_to_own_keys(ShardedPass& out, double flops) {
  const Rank& rank = out.rank;
  out.pass.start(
      {Parallelism::cp,
       {rank.context.operation(CollectiveId::allgather, rank.job.dtype, rank.keys_and_values)}});
  out.pass.compute(flops / rank.job.cp);
  if (rank.job.cp > 1) {
    out.pass.await();
  }
}

void attention_forward(ShardedPass& out, const LayerFlops& flops) {
  gather_sequence(out);
  out.pass.compute(flops.query_key_value);
  attend_to_own_keys(out, flops.attention);
  out.pass.compute(flops.attention - flops.attention / out.rank.job.cp + flops.output);
  scatter_sequence(out);
}

// The gradients of the keys and values go once round the ring. Each shift runs beside the attention
// to the next rank's keys, and the last beside nothing.
void ring_backward(ShardedPass& out, double flops) {
  const Rank& rank = out.rank;
  attend_to_own_keys(out, flops);
  for (int left = rank.job.cp; rank.job.cp > 1 && left > 0; --left) {
    out.pass.start(
        {Parallelism::cp,
         {rank.context.operation(CollectiveId::alltoallv, DType::float32, rank.ring_shift)}});
    out.pass.compute(left > 1 ? flops / rank.job.cp : 0);
    out.pass.await();
  }
}

// The latent projections are whole on every rank, and each rank has partial sums of their outputs'
// gradients. The keys' projection has one product for its weight's gradient and one for its
// input's.
void latent_backward(ShardedPass& out, const LatentAttention& latent) {
  const std::uint64_t tokens = out.rank.job.tokens();
  const std::uint64_t shard =
      out.rank.part_of(tokens) * (latent.key_value_rank + latent.rotary_size);
  tensor_call(out, CollectiveId::allreduce, tokens * latent.key_value_rank);
  tensor_call(out, CollectiveId::reducescatter, shard);
  tensor_call(out, CollectiveId::reducescatter, shard);
  if (latent.query_rank > 0) {
    tensor_call(out, CollectiveId::allreduce, tokens * latent.query_rank);
  }
}

void attention_backward(ShardedPass& out, const LayerFlops& flops) {
  gather_sequence(out);
  out.pass.compute(2 * flops.output);
  ring_backward(out, 2 * flops.attention);
  out.pass.compute(2 * flops.query_key_value);
  if (out.rank.model.latent) {
    latent_backward(out, *out.rank.model.latent);
  }
  scatter_sequence(out);
}

// The ranks first tell each other how many tokens each expert will get. The shared expert runs
// while the routed tokens return.
void mixture_forward(ShardedPass& out, const Block& block, const LayerFlops& flops) {
  const Rank& rank = out.rank;
  out.use(block.experts);
  const std::uint64_t counts = rank.model.experts.count / static_cast<std::uint64_t>(rank.job.ep);
  out.pass.call(Parallelism::ep,
                rank.experts.operation(CollectiveId::alltoallv, DType::int64, counts));
  out.pass.call(Parallelism::ep, routing_call(rank, rank.dispatch));
  out.pass.compute(flops.experts * rank.expert_load);
  out.pass.start({Parallelism::ep, {routing_call(rank, rank.combine)}});
  out.pass.compute(flops.mlp_in + flops.mlp_out);
  out.pass.await();
}

// DTensor takes the gradient of the shared expert's output for a partial sum, and completes it once
// for each of the two products. The gate and the up projection then each sum their input's
// gradient.
void shared_expert_backward(ShardedPass& out, const LayerFlops& flops) {
  const Rank& rank = out.rank;
  const std::uint64_t tokens = rank.job.tokens();
  const std::uint64_t hidden = rank.model.hidden;
  const std::uint64_t inner = rank.model.experts.shared_inner;
  for (const std::uint64_t rows : {tokens, hidden}) {
    if (rank.scatters_gradient(rows * inner)) {
      scatter_sequence(out);
      tensor_call(out, CollectiveId::alltoall, rank.part_of(rows) * rank.part_of(inner));
    } else {
      tensor_call(out, CollectiveId::allreduce, tokens * hidden);
    }
    out.pass.compute(flops.mlp_out);
  }
  if (rank.scatters_gradient(hidden * inner)) {
    tensor_call(out, CollectiveId::reducescatter, tokens * rank.part_of(inner));
  }
  for (const double projection : {flops.mlp_in, flops.mlp_in}) {
    out.pass.compute(projection);
    tensor_call(out, CollectiveId::allreduce, tokens * hidden);
  }
}

// The input's gradient counts as complete on every rank, so no reduce-scatter ends this.
void mixture_backward(ShardedPass& out, const Block& block, const LayerFlops& flops) {
  const Rank& rank = out.rank;
  if (rank.model.experts.shared_inner > 0) {
    shared_expert_backward(out, flops);
  }
  out.use(block.experts);
  out.pass.call(Parallelism::ep, routing_call(rank, rank.dispatch));
  out.pass.compute(2 * flops.experts * rank.expert_load);
  out.pass.call(Parallelism::ep, routing_call(rank, rank.combine));
  out.reduce(block.experts);
  if (rank.job.ep == 1) {
    tensor_call(out, CollectiveId::allreduce,
                rank.job.tokens() * rank.model.experts.top_k * rank.model.hidden);
  }
}

void layer_forward(ShardedPass& out, const Block& block) {
  const LayerFlops flops = layer_flops(out.rank.model, out.rank.job, block.layer);
  attention_forward(out, flops);
  gather_sequence(out);
  if (out.rank.model.has_experts(block.layer)) {
    mixture_forward(out, block, flops);
  } else {
    out.pass.compute(flops.mlp_in + flops.mlp_out);
  }
  scatter_sequence(out);
}

// Recomputation begins when a saved tensor is first needed, which is after the first gather.
void layer_backward(ShardedPass& out, const Block& block) {
  const LayerFlops flops = layer_flops(out.rank.model, out.rank.job, block.layer);
  gather_sequence(out);
  if (out.rank.job.recomputes) {
    layer_forward(out, block);
  }
  if (out.rank.model.has_experts(block.layer)) {
    mixture_backward(out, block, flops);
  } else {
    out.pass.compute(2 * (flops.mlp_in + flops.mlp_out));
    scatter_sequence(out);
  }
  attention_backward(out, flops);
}

// The loss needs each token's largest logit, its sum of exponentials, and its label's logit.
void head_forward(ShardedPass& out) {
  const Rank& rank = out.rank;
  gather_sequence(out);
  out.pass.compute(head_flops(rank.model, rank.job));
  for (const Reduction reduction : {Reduction::max, Reduction::sum, Reduction::sum}) {
    out.pass.call(Parallelism::tp, rank.tensor.operation(CollectiveId::allreduce, DType::float32,
                                                         rank.job.tokens(), reduction));
  }
}

}  // namespace

void write_forward(ShardedPass& out, const Block& block) {
  switch (block.kind) {
    case Block::Kind::embedding:
      scatter_sequence(out);
      break;
    case Block::Kind::layer:
      layer_forward(out, block);
      break;
    case Block::Kind::head:
      head_forward(out);
      break;
  }
}

void write_backward(ShardedPass& out, const Block& block) {
  switch (block.kind) {
    case Block::Kind::embedding:
      gather_sequence(out);
      break;
    case Block::Kind::layer:
      layer_backward(out, block);
      break;
    case Block::Kind::head:
      out.pass.compute(2 * head_flops(out.rank.model, out.rank.job));
      scatter_sequence(out);
      break;
  }
}

}  // namespace collbench::titan

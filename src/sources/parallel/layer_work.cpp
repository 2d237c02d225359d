#include "collbench/sources/parallel/layer_work.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/core/workload/traffic.hpp"

namespace collbench {
namespace {

double real(std::uint64_t count) {
  return static_cast<double>(count);
}

// A rank's tokens, over the ranks that share each layer's width.
double token_share(const ParallelJob& job) {
  return real(job.tokens()) / job.tp;
}

double query_key_value_weights(const Transformer& model) {
  const double hidden = real(model.hidden);
  const double queries = real(model.heads * model.head_size);
  if (!model.latent) {
    return hidden * (queries + 2 * real(model.key_value_heads * model.head_size));
  }
  const LatentAttention& latent = *model.latent;
  return (latent.query_rank > 0 ? real(latent.query_rank) * (hidden + queries) : hidden * queries) +
         hidden * real(latent.key_value_rank + latent.rotary_size) +
         real(latent.key_value_rank) * real(model.heads) *
             real(model.head_size - latent.rotary_size + latent.value_size);
}

double mlp_inner(const Transformer& model, std::uint64_t layer) {
  return real(model.has_experts(layer) ? model.experts.shared_inner : model.inner);
}

double routed_inner(const Transformer& model, std::uint64_t layer) {
  return model.has_experts(layer) ? real(model.experts.top_k * model.experts.inner) : 0;
}

// The layers that a stage has if it is neither the first nor the last, and those that these two
// lack together.
std::pair<std::uint64_t, std::uint64_t> full_stage_and_lack(const Transformer& model,
                                                            const ParallelJob& job) {
  const auto stages =
      static_cast<std::uint64_t>(job.pp) * static_cast<std::uint64_t>(job.virtual_stages);
  const std::uint64_t full = (model.layers + stages - 1) / stages;
  return {full, full * stages - model.layers};
}

}  // namespace

// A weight takes a multiplication and an addition for each token. Causal attention looks at half of
// the sequence on average.
LayerFlops layer_flops(const Transformer& model, const ParallelJob& job, std::uint64_t layer) {
  const double for_a_weight = 2 * token_share(job);
  const double hidden = real(model.hidden);
  const double inputs = model.has_gated_mlp ? 2 : 1;
  return {.query_key_value = for_a_weight * query_key_value_weights(model),
          .attention = for_a_weight * real(job.sequence_length) / 2 *
                       real(model.heads * (model.head_size + model.value_size())),
          .output = for_a_weight * hidden * real(model.heads * model.value_size()),
          .mlp_in = for_a_weight * hidden * inputs * mlp_inner(model, layer),
          .mlp_out = for_a_weight * hidden * mlp_inner(model, layer),
          .experts = for_a_weight * hidden * (inputs + 1) * routed_inner(model, layer)};
}

double head_flops(const Transformer& model, const ParallelJob& job) {
  return 2 * token_share(job) * real(model.hidden * model.vocabulary);
}

// The count of Korthikanti et al., "Reducing Activation Recomputation in Large Transformer Models",
// extended to grouped queries, gated MLPs and experts.
LayerActivations activation_bytes(const Transformer& model, const ParallelJob& job,
                                  std::uint64_t layer, bool splits_sequence) {
  const double element = real(info(job.dtype).bytes);
  const double hidden = real(model.hidden);
  const double input = element * hidden * (splits_sequence ? token_share(job) : real(job.tokens()));
  // A routed token has a copy on its way to an expert and another on its way back. Where tp cuts
  // the experts, each of its ranks holds the first copy of all their tokens.
  const bool cuts_experts = job.framework == FrameworkId::megatron || job.ep == 1;
  const double routed_copies =
      model.has_experts(layer) ? real(model.experts.top_k) * (1 + (cuts_experts ? job.tp : 1)) : 0;
  // The queries, keys, values and attention's output, and then the MLPs' inner tensors.
  const double split =
      real((model.heads + model.key_value_heads) * (model.head_size + model.value_size())) +
      (model.has_gated_mlp ? 3 : 2) *
          (mlp_inner(model, layer) + job.skew * routed_inner(model, layer)) +
      job.skew * routed_copies * hidden;
  // Each of the two norms keeps its input and its output.
  return {input, 4 * input + element * split * token_share(job)};
}

// The logits in the model's type, and in float32 for the loss.
double logit_bytes(const Transformer& model, const ParallelJob& job) {
  return token_share(job) * real(model.vocabulary * (info(job.dtype).bytes + sizeof(float)));
}

// The last stage also has the head, so it gives up the odd layer.
LayerRange layers_of_stage(const Transformer& model, const ParallelJob& job, int stage) {
  const auto [full, lack] = full_stage_and_lack(model, job);
  const auto number = static_cast<std::uint64_t>(stage);
  return {number == 0 ? 0 : number * full - lack / 2,
          std::min(model.layers, (number + 1) * full - lack / 2)};
}

std::optional<Objection> objection_to_stages(const Transformer& model, const ParallelJob& job) {
  if (job.pp == 1 && job.virtual_stages > 1) {
    return Objection{"--virtual-stages interleaves a pipeline; add --pp, or drop it"};
  }
  const auto [full, lack] = full_stage_and_lack(model, job);
  if (job.uneven_stages && (lack + 1) / 2 < full) {
    return std::nullopt;
  }
  return unless_divides(job, Parallelism::pp, model.layers, "layers",
                        static_cast<std::uint64_t>(job.virtual_stages));
}

Routing::Routing(const ParallelJob& job, std::uint64_t rows)
    : ranks_(static_cast<std::uint64_t>(job.ep)),
      rows_(job.skew == 1 && rows % ranks_ == 0 ? TensorSize(rows / ranks_)
                                                : skewed_matrix(rows, job.skew, ranks_)) {}

TensorSize Routing::dispatch(std::uint64_t row_elements) const {
  return scaled(row_elements, false);
}

TensorSize Routing::combine(std::uint64_t row_elements) const {
  return scaled(row_elements, true);
}

std::uint64_t Routing::rows_received(int place) const {
  return rows_.of(Blocks{(ranks_ + static_cast<std::uint64_t>(place)) * ranks_, ranks_});
}

TensorSize Routing::scaled(std::uint64_t row_elements, bool backwards) const {
  if (!rows_.is_uneven()) {
    return rows_.largest() * row_elements;
  }
  const std::uint64_t pairs = ranks_ * ranks_;
  return TensorSize::matrix(mapped(numbers_below(pairs), [&](std::uint64_t pair) {
    return rows_.of(pair + (backwards ? pairs : 0)) * row_elements;
  }));
}

}  // namespace collbench

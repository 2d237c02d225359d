// The dimensions of a decoder-only transformer, which a parallel step is derived from.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "collbench/sources/models/model.hpp"

namespace collbench {

// DeepSeek's multi-head latent attention. Transformer::head_size is that of a query or a key.
struct LatentAttention {
  std::uint64_t query_rank = 0;  // 0 if the queries are not compressed.
  std::uint64_t key_value_rank = 0;
  std::uint64_t rotary_size = 0;  // The part of a head that carries the position.
  std::uint64_t value_size = 0;
};

struct Experts {
  std::uint64_t count = 0;
  std::uint64_t top_k = 0;
  std::uint64_t inner = 0;
  std::uint64_t shared_inner = 0;  // Of the MLP that every token also passes, or 0.
  bool has_router_bias = false;    // A trained one, as in gpt-oss.
  std::vector<bool> in_layer;      // The other layers have a dense MLP.
};

struct Transformer {
  std::string family;  // The first model_type of its family, such as "deepseek_v3" for Kimi K2.
  std::uint64_t layers = 0;
  std::uint64_t hidden = 0;
  std::uint64_t inner = 0;  // Of a dense MLP. It may be 0 if every layer has experts.
  std::uint64_t vocabulary = 0;
  std::uint64_t heads = 0;
  std::uint64_t key_value_heads = 0;
  std::uint64_t head_size = 0;
  std::uint64_t learned_positions = 0;  // 0 for rotary embeddings.
  bool ties_embeddings = false;
  bool has_gated_mlp = true;
  bool has_input_bias = false;   // On the attention's query, key and value.
  bool has_output_bias = false;  // On the attention's output.
  bool has_mlp_bias = false;     // Also on the experts.
  bool has_norm_bias = false;
  bool has_head_norms = false;  // Trained ones, on each head's query and key.
  bool has_sinks = false;       // A trained logit for each head.
  std::optional<LatentAttention> latent;
  Experts experts;

  std::uint64_t value_size() const { return latent ? latent->value_size : head_size; }
  bool has_experts(std::uint64_t layer) const {
    return layer < experts.in_layer.size() && experts.in_layer[layer];
  }
};

// Throws InputError unless the model comes from the config of a known decoder-only transformer,
// whose dimensions fit together.
Transformer transformer_of(const Model& model);

}  // namespace collbench

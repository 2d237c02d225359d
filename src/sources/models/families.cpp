// The dimensions of each family of decoders. The default for a missing key is that of the family's
// configuration class in transformers.
#include "collbench/sources/models/families.hpp"

#include <algorithm>
#include <array>

#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

using Dimension = std::optional<std::uint64_t>;

// For a key whose null means something other than its absence.
Dimension given_or(const ModelConfig& config, std::string_view key, Dimension if_missing) {
  return config.has(key) ? config.dimension(key) : if_missing;
}

Transformer read_gpt2(const ModelConfig& config) {
  const std::uint64_t hidden = config.required_dimension("n_embd");
  return {.layers = config.required_dimension("n_layer"),
          .hidden = hidden,
          .inner = config.dimension("n_inner").value_or(4 * hidden),
          .vocabulary = config.required_dimension("vocab_size"),
          .learned_positions = config.required_dimension("n_positions"),
          .ties_embeddings = config.flag("tie_word_embeddings").value_or(true),
          .has_gated_mlp = false,
          .has_input_bias = true,
          .has_output_bias = true,
          .has_mlp_bias = true,
          .has_norm_bias = true};
}

// What the members of the Llama family differ in before their own keys are read.
struct LlamaDefaults {
  Dimension key_value_heads;
  Dimension head_size;
  std::optional<bool> attention_bias;  // Empty if the family ignores that key.
};

Transformer read_attention(const ModelConfig& config, const LlamaDefaults& defaults) {
  Transformer shape{.layers = config.required_dimension("num_hidden_layers"),
                    .hidden = config.required_dimension("hidden_size"),
                    .vocabulary = config.required_dimension("vocab_size"),
                    .heads = config.required_dimension("num_attention_heads"),
                    .ties_embeddings = config.flag("tie_word_embeddings").value_or(false)};
  shape.key_value_heads =
      given_or(config, "num_key_value_heads", defaults.key_value_heads).value_or(shape.heads);
  shape.head_size =
      given_or(config, "head_dim", defaults.head_size).value_or(shape.hidden / shape.heads);
  if (shape.head_size == 0) {
    throw InputError("its num_attention_heads is above its hidden_size; correct one of them");
  }
  shape.has_input_bias = shape.has_output_bias =
      defaults.attention_bias && config.flag("attention_bias").value_or(*defaults.attention_bias);
  return shape;
}

Transformer read_dense(const ModelConfig& config, const LlamaDefaults& defaults) {
  Transformer shape = read_attention(config, defaults);
  shape.inner = config.required_dimension("intermediate_size");
  return shape;
}

struct MlpKeys {
  std::string_view experts = "num_local_experts";
  std::string_view expert_size = "intermediate_size";
  std::string_view dense_size = "intermediate_size";
};

// A size that no layer uses may be missing.
void read_mlps(Transformer& shape, const ModelConfig& config, const MlpKeys& keys,
               const std::function<bool(std::uint64_t)>& has_experts) {
  // More layers than this are refused later, and must not fill the memory first.
  const std::vector<bool> in_layer =
      mapped(numbers_below(std::min(shape.layers, kMaxTensors)), has_experts);
  const std::size_t sparse = count_where(in_layer, std::identity());
  shape.inner = sparse < shape.layers ? config.required_dimension(keys.dense_size)
                                      : config.count(keys.dense_size).value_or(0);
  if (sparse > 0) {
    // The name of this key changed between versions of transformers.
    constexpr std::array kNames{"num_local_experts", "n_routed_experts", "num_experts"};
    const auto* const name = std::ranges::find_if(
        kNames, [&](const char* key) { return config.dimension(key).has_value(); });
    shape.experts = {
        .count = config.required_dimension(name == kNames.end() ? keys.experts : *name),
        .inner = config.required_dimension(keys.expert_size),
        .in_layer = in_layer};
  }
}

Transformer read_llama(const ModelConfig& config) {
  Transformer shape = read_dense(config, {.attention_bias = false});
  shape.has_mlp_bias = config.flag("mlp_bias").value_or(false);
  return shape;
}

Transformer read_mistral(const ModelConfig& config) {
  return read_dense(config, {.key_value_heads = 8});
}

Transformer read_qwen2(const ModelConfig& config) {
  Transformer shape = read_dense(config, {.key_value_heads = 32});
  shape.has_input_bias = true;
  return shape;
}

Transformer read_qwen3(const ModelConfig& config) {
  Transformer shape =
      read_dense(config, {.key_value_heads = 32, .head_size = 128, .attention_bias = false});
  shape.has_head_norms = true;
  return shape;
}

Transformer read_mixtral(const ModelConfig& config) {
  Transformer shape = read_attention(config, {.key_value_heads = 8});
  read_mlps(shape, config, {}, [](std::uint64_t /*layer*/) { return true; });
  return shape;
}

Transformer read_qwen3_moe(const ModelConfig& config) {
  Transformer shape = read_attention(config, {.key_value_heads = 4, .attention_bias = false});
  shape.has_head_norms = true;
  const std::uint64_t step = config.dimension("decoder_sparse_step").value_or(1);
  const std::set<std::uint64_t> dense = config.numbers("mlp_only_layers");
  read_mlps(shape, config, {.experts = "num_experts", .expert_size = "moe_intermediate_size"},
            [&](std::uint64_t layer) { return (layer + 1) % step == 0 && !dense.contains(layer); });
  return shape;
}

Transformer read_deepseek_v3(const ModelConfig& config) {
  if (config.dimension("moe_layer_freq").value_or(1) != 1) {
    throw InputError(
        "its moe_layer_freq is not 1, which transformers ignores and the model's own code does "
        "not; make it 1, or give the model's safetensors files");
  }
  const LatentAttention latent{.query_rank = given_or(config, "q_lora_rank", 1536).value_or(0),
                               .key_value_rank = config.required_dimension("kv_lora_rank"),
                               .rotary_size = config.required_dimension("qk_rope_head_dim"),
                               .value_size = config.required_dimension("v_head_dim")};
  Transformer shape =
      read_attention(config, {.head_size = latent.rotary_size, .attention_bias = false});
  // This family's head_dim is only the rotary part, and every head has its own key and value.
  shape.head_size = config.required_dimension("qk_nope_head_dim") + latent.rotary_size;
  shape.key_value_heads = shape.heads;
  shape.latent = latent;
  const std::uint64_t dense = config.count("first_k_dense_replace").value_or(3);
  read_mlps(shape, config, {.experts = "n_routed_experts", .expert_size = "moe_intermediate_size"},
            [&](std::uint64_t layer) { return layer >= dense; });
  shape.experts.shared_inner =
      shape.experts.inner *
      config.count("n_shared_experts").value_or(config.has("n_shared_experts") ? 0 : 1);
  return shape;
}

Transformer read_gpt_oss(const ModelConfig& config) {
  Transformer shape =
      read_attention(config, {.key_value_heads = 8, .head_size = 64, .attention_bias = true});
  read_mlps(shape, config, {}, [](std::uint64_t /*layer*/) { return true; });
  shape.has_sinks = shape.has_mlp_bias = shape.experts.has_router_bias = true;
  return shape;
}

// Its norms of queries and keys have no weights.
Transformer read_llama4(const ModelConfig& config) {
  Transformer shape =
      read_attention(config, {.key_value_heads = 8, .head_size = 128, .attention_bias = false});
  const bool is_listed = config.is_list("moe_layers");
  const std::set<std::uint64_t> listed = config.numbers("moe_layers");
  const std::uint64_t step =
      is_listed ? 1 : config.dimension("interleave_moe_layer_step").value_or(1);
  read_mlps(shape, config, {.dense_size = "intermediate_size_mlp"}, [&](std::uint64_t layer) {
    return is_listed ? listed.contains(layer) : (layer + 1) % step == 0;
  });
  shape.experts.shared_inner = shape.experts.inner;
  return shape;
}

constexpr auto kDecoderFamilies = std::to_array<DecoderFamily>({
    {"gpt2", read_gpt2},
    {"llama", read_llama},
    {"mistral", read_mistral},
    {"qwen2 qwen2_vl qwen2_vl_text qwen2_5_vl qwen2_5_vl_text", read_qwen2},
    {"qwen3 qwen3_vl_text", read_qwen3},
    {.types = "mixtral", .read = read_mixtral, .default_top_k = 2},
    {.types = "qwen3_moe qwen3_vl_moe_text", .read = read_qwen3_moe, .default_top_k = 8},
    {.types = "deepseek_v3 kimi_k2",
     .read = read_deepseek_v3,
     .default_top_k = 8,
     .mlp = {.shared_expert = "shared_experts", .has_router_first = false}},
    {.types = "gpt_oss",
     .read = read_gpt_oss,
     .default_top_k = 4,
     .mlp = {.router = "router", .stacks_experts = true}},
    {.types = "llama4 llama4_text",
     .read = read_llama4,
     .default_top_k = 1,
     .mlp = {.name = "feed_forward",
             .router = "router",
             .shared_expert = "shared_expert",
             .has_router_first = false,
             .stacks_experts = true}},
});

}  // namespace

const DecoderFamily* decoder_family_of(const ModelConfig& config) {
  const std::string type = config.type();
  const auto* const found = std::ranges::find_if(kDecoderFamilies, [&](const auto& family) {
    return std::ranges::count(split(family.types, ' '), type) > 0;
  });
  return found == kDecoderFamilies.end() ? nullptr : found;
}

std::string decoder_family_names() {
  return joined(mapped(kDecoderFamilies, &DecoderFamily::name));
}

}  // namespace collbench

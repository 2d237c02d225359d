// The parameters of Hugging Face's transformers, from their configs.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "collbench/base/text.hpp"
#include "collbench/sources/models/config.hpp"
#include "collbench/sources/models/readers.hpp"
#include "collbench/sources/models/transformer.hpp"

namespace collbench {
namespace {

constexpr std::string_view kOtherRoutes =
    "give its safetensors (a file, the index or the folder; only headers are read), or a CSV of "
    "its tensors' names and shapes";

// The class that the config was saved from, such as LlamaForCausalLM.
std::string class_of(const ModelConfig& config) {
  return config.text("architectures").value_or("");
}

bool predicts_tokens(std::string_view name) {
  constexpr std::array kEndings{"CausalLM", "LMHeadModel", "MaskedLM", "PreTraining",
                                "ConditionalGeneration"};
  return name.empty() ||
         std::ranges::any_of(kEndings, [&](const char* end) { return name.ends_with(end); });
}

bool has_unknown_head(std::string_view name) {
  return !predicts_tokens(name) && (!name.ends_with("Model") || name.find("Heads") != name.npos);
}

struct ModelFamily {
  std::string_view types;  // Its model_type, then those of the multimodal models built on it.
  Model (*build)(const ModelConfig&, const ModelFamily&);

  // The rest is what the members of the Llama family differ in. The two defaults, for a missing
  // key, are those of the family's configuration class in transformers.
  std::optional<std::uint64_t> default_key_value_heads;
  std::optional<std::uint64_t> default_head_size;
  bool reads_attention_bias = false;
  bool reads_mlp_bias = false;
  bool has_input_bias = false;  // On the attention's query, key and value.
  bool has_head_norms = false;
  const char* expert_size_key = nullptr;  // Null for a family without experts.
  bool may_have_dense_layers = false;
};

Model gpt2_model(const ModelConfig& config, const ModelFamily& /*family*/) {
  const std::uint64_t hidden = config.required_dimension("n_embd");
  const std::uint64_t inner = config.dimension("n_inner").value_or(4 * hidden);
  const Shape tokens{config.required_dimension("vocab_size"), hidden};
  const bool has_head = predicts_tokens(class_of(config));
  const std::string base = has_head ? "transformer." : "";
  Model model;
  model.add_layer(base + "wte", tokens, false);
  model.add_layer(base + "wpe", {config.required_dimension("n_positions"), hidden}, false);
  for (std::uint64_t layer = 0; layer < config.required_dimension("n_layer"); ++layer) {
    const std::string block = fmt::format("{}h.{}.", base, layer);
    model.add_norm(block + "ln_1", hidden);
    model.add_transposed_layer(block + "attn.c_attn", {hidden, 3 * hidden});
    model.add_transposed_layer(block + "attn.c_proj", {hidden, hidden});
    model.add_norm(block + "ln_2", hidden);
    model.add_transposed_layer(block + "mlp.c_fc", {hidden, inner});
    model.add_transposed_layer(block + "mlp.c_proj", {inner, hidden});
  }
  model.add_norm(base + "ln_f", hidden);
  if (has_head && !config.flag("tie_word_embeddings").value_or(true)) {
    model.add_layer("lm_head", tokens, false);
  }
  return model;
}

Model bert_model(const ModelConfig& config, const ModelFamily& /*family*/) {
  if (config.text("position_embedding_type").value_or("absolute") != "absolute") {
    throw InputError("its relative positions are not known; {}", kOtherRoutes);
  }
  const std::uint64_t hidden = config.required_dimension("hidden_size");
  const std::uint64_t inner = config.required_dimension("intermediate_size");
  const std::uint64_t vocabulary = config.required_dimension("vocab_size");
  const std::string name = class_of(config);
  const bool has_head = !name.empty() && predicts_tokens(name);
  const bool labels_tokens =
      name.ends_with("TokenClassification") || name.ends_with("QuestionAnswering");
  const bool has_pooler = has_head ? name.ends_with("PreTraining") : !labels_tokens;
  const std::string base = has_head ? "bert." : "";
  Model model;
  model.add_layer(base + "embeddings.word_embeddings", {vocabulary, hidden}, false);
  model.add_layer(base + "embeddings.position_embeddings",
                  {config.required_dimension("max_position_embeddings"), hidden}, false);
  model.add_layer(base + "embeddings.token_type_embeddings",
                  {config.dimension("type_vocab_size").value_or(2), hidden}, false);
  model.add_norm(base + "embeddings.LayerNorm", hidden);
  for (std::uint64_t layer = 0; layer < config.required_dimension("num_hidden_layers"); ++layer) {
    const std::string block = fmt::format("{}encoder.layer.{}.", base, layer);
    for (const char* part : {"self.query", "self.key", "self.value", "output.dense"}) {
      model.add_layer(block + "attention." + part, {hidden, hidden}, true);
    }
    model.add_norm(block + "attention.output.LayerNorm", hidden);
    model.add_layer(block + "intermediate.dense", {inner, hidden}, true);
    model.add_layer(block + "output.dense", {hidden, inner}, true);
    model.add_norm(block + "output.LayerNorm", hidden);
  }
  if (has_pooler) {
    model.add_layer(base + "pooler.dense", {hidden, hidden}, true);
  }
  if (has_head) {
    model.add("cls.predictions.bias", {vocabulary});
    model.add_layer("cls.predictions.transform.dense", {hidden, hidden}, true);
    model.add_norm("cls.predictions.transform.LayerNorm", hidden);
    if (!config.flag("tie_word_embeddings").value_or(true)) {
      model.add_layer("cls.predictions.decoder", {vocabulary, hidden}, true);
    }
    if (has_pooler) {
      model.add_layer("cls.seq_relationship", {2, hidden}, true);
    }
  }
  return model;
}

void add_attention(Model& model, const std::string& name, const ModelConfig& config,
                   const ModelFamily& family) {
  const auto given_or = [&](const char* key, std::optional<std::uint64_t> if_missing) {
    return config.has(key) ? config.dimension(key) : if_missing;
  };
  const std::uint64_t hidden = config.required_dimension("hidden_size");
  const std::uint64_t heads = config.required_dimension("num_attention_heads");
  const std::uint64_t size =
      given_or("head_dim", family.default_head_size).value_or(hidden / heads);
  if (size == 0) {
    throw InputError("its num_attention_heads is above its hidden_size; correct one of them");
  }
  const std::uint64_t keys =
      size * given_or("num_key_value_heads", family.default_key_value_heads).value_or(heads);
  const bool has_bias =
      family.reads_attention_bias && config.flag("attention_bias").value_or(false);
  model.add_layer(name + "q_proj", {heads * size, hidden}, has_bias || family.has_input_bias);
  model.add_layer(name + "k_proj", {keys, hidden}, has_bias || family.has_input_bias);
  model.add_layer(name + "v_proj", {keys, hidden}, has_bias || family.has_input_bias);
  model.add_layer(name + "o_proj", {hidden, heads * size}, has_bias);
  if (family.has_head_norms) {
    model.add_layer(name + "q_norm", {size}, false);
    model.add_layer(name + "k_norm", {size}, false);
  }
}

void add_gated_mlp(Model& model, const std::string& name, std::uint64_t hidden, std::uint64_t inner,
                   bool has_bias) {
  model.add_layer(name + "gate_proj", {inner, hidden}, has_bias);
  model.add_layer(name + "up_proj", {inner, hidden}, has_bias);
  model.add_layer(name + "down_proj", {hidden, inner}, has_bias);
}

// Each expert has its own tensors, as in a checkpoint. If they were stacked in one tensor, FSDP2
// would pad 8 experts to the number of ranks.
void add_experts(Model& model, const std::string& name, const ModelConfig& config,
                 const ModelFamily& family) {
  const std::uint64_t hidden = config.required_dimension("hidden_size");
  const std::uint64_t inner = config.required_dimension(family.expert_size_key);
  const char* const key = config.dimension("num_local_experts")  ? "num_local_experts"
                          : config.dimension("n_routed_experts") ? "n_routed_experts"
                                                                 : "num_experts";
  const std::uint64_t experts = config.required_dimension(key);
  model.add_layer(name + "gate", {experts, hidden}, false);
  for (std::uint64_t expert = 0; expert < experts; ++expert) {
    add_gated_mlp(model, fmt::format("{}experts.{}.", name, expert), hidden, inner, false);
  }
}

Model llama_family_model(const ModelConfig& config, const ModelFamily& family) {
  const std::uint64_t hidden = config.required_dimension("hidden_size");
  const Shape tokens{config.required_dimension("vocab_size"), hidden};
  const bool has_head = predicts_tokens(class_of(config));
  const std::string base = has_head ? "model." : "";
  Model model;
  model.add_layer(base + "embed_tokens", tokens, false);
  for (std::uint64_t layer = 0; layer < config.required_dimension("num_hidden_layers"); ++layer) {
    const std::string block = fmt::format("{}layers.{}.", base, layer);
    add_attention(model, block + "self_attn.", config, family);
    const bool is_dense = family.may_have_dense_layers &&
                          ((layer + 1) % config.dimension("decoder_sparse_step").value_or(1) != 0 ||
                           config.numbers("mlp_only_layers").contains(layer));
    if (family.expert_size_key != nullptr && !is_dense) {
      add_experts(model, block + "mlp.", config, family);
    } else {
      add_gated_mlp(model, block + "mlp.", hidden, config.required_dimension("intermediate_size"),
                    family.reads_mlp_bias && config.flag("mlp_bias").value_or(false));
    }
    model.add_layer(block + "input_layernorm", {hidden}, false);
    model.add_layer(block + "post_attention_layernorm", {hidden}, false);
  }
  model.add_layer(base + "norm", {hidden}, false);
  if (has_head && !config.flag("tie_word_embeddings").value_or(false)) {
    model.add_layer("lm_head", tokens, false);
  }
  return model;
}

constexpr auto kModelFamilies = std::to_array<ModelFamily>({
    {"gpt2", gpt2_model},
    {"bert", bert_model},
    {.types = "llama",
     .build = llama_family_model,
     .reads_attention_bias = true,
     .reads_mlp_bias = true},
    {.types = "mistral", .build = llama_family_model, .default_key_value_heads = 8},
    {.types = "qwen2 qwen2_vl qwen2_vl_text qwen2_5_vl qwen2_5_vl_text",
     .build = llama_family_model,
     .default_key_value_heads = 32,
     .has_input_bias = true},
    {.types = "qwen3 qwen3_vl_text",
     .build = llama_family_model,
     .default_key_value_heads = 32,
     .default_head_size = 128,
     .reads_attention_bias = true,
     .has_head_norms = true},
    {.types = "mixtral",
     .build = llama_family_model,
     .default_key_value_heads = 8,
     .expert_size_key = "intermediate_size"},
    {.types = "qwen3_moe qwen3_vl_moe_text",
     .build = llama_family_model,
     .default_key_value_heads = 4,
     .reads_attention_bias = true,
     .has_head_norms = true,
     .expert_size_key = "moe_intermediate_size",
     .may_have_dense_layers = true},
});

const ModelFamily* family_of(const ModelConfig& config) {
  const std::string type = lower_case(config.text("model_type").value_or(""));
  const auto* const found = std::ranges::find_if(kModelFamilies, [&](const ModelFamily& family) {
    return std::ranges::count(split(family.types, ' '), type) > 0;
  });
  return found == kModelFamilies.end() ? nullptr : found;
}

[[noreturn]] void refuse_architecture(const std::optional<std::string>& type) {
  const std::string known = joined(mapped(
      kModelFamilies, [](const ModelFamily& each) { return split(each.types, ' ').front(); }));
  throw InputError(
      "{} (known: {}); {}",
      type ? fmt::format("the architecture {} is unknown", quote(*type))
           : "it has no model_type, so it is no Hugging Face config.json of a known architecture",
      known, kOtherRoutes);
}

}  // namespace

bool describes_whole_model(const Json& json) {
  const ModelConfig config(json);
  return family_of(config) != nullptr && !config.is_multimodal() &&
         !has_unknown_head(class_of(config));
}

Transformer transformer_of(const Model& model) {
  const JsonDocument json = parse_json(model.config);
  const ModelConfig config(json);
  Transformer shape{.family = config.text("model_type").value_or(""),
                    .layers = config.required_dimension("num_hidden_layers"),
                    .hidden = config.required_dimension("hidden_size"),
                    .inner = config.required_dimension("intermediate_size"),
                    .vocabulary = config.required_dimension("vocab_size"),
                    .heads = config.required_dimension("num_attention_heads"),
                    .key_value_heads = config.required_dimension("num_key_value_heads"),
                    .ties_embeddings = config.flag("tie_word_embeddings").value_or(false)};
  shape.head_size = config.dimension("head_dim").value_or(shape.hidden / shape.heads);
  if (const auto experts = config.dimension("num_local_experts")) {
    shape.experts = {.count = *experts,
                     .top_k = config.dimension("num_experts_per_tok").value_or(2),
                     .inner = shape.inner,
                     .in_layer = std::vector(shape.layers, true)};
  }
  return shape;
}

Model model_from_config(const Json& json) {
  const ModelConfig config(json);
  const ModelFamily* const family = family_of(config);
  if (family == nullptr) {
    refuse_architecture(config.text("model_type"));
  }
  if (config.flag("add_cross_attention").value_or(false)) {
    throw InputError("its cross-attention is not known; {}", kOtherRoutes);
  }
  Model model = family->build(config, *family);
  model.config = json_text(json);
  if (const auto dtype = config.text(config.text("dtype") ? "dtype" : "torch_dtype")) {
    model.dtype = find_dtype(split(*dtype, '.').back());
  }
  if (config.is_multimodal()) {
    model.notes.emplace_back(
        "the config is multimodal, and only the text model is counted; its safetensors files have "
        "the rest");
  }
  if (const std::string name = class_of(config); has_unknown_head(name)) {
    model.notes.push_back("the head of " + quote(name) +
                          " is not counted; its safetensors files have it");
  }
  if (find_member(json, "quantization_config") != nullptr) {
    model.notes.emplace_back("quantization_config is ignored: the weights count as unquantized");
  }
  return model;
}

}  // namespace collbench

#include "collbench/sources/models/transformers.hpp"

#include <fmt/format.h>

#include "collbench/sources/models/layers.hpp"

namespace collbench {
namespace {

void add_untied_head(Model& model, const std::string& name, const Dimensions& size) {
  if (size.has_head && !size.ties_head) {
    add_layer(model, name, {size.vocabulary, size.hidden}, false);
  }
}

void add_bert_block(Model& model, const std::string& block, const Dimensions& size) {
  for (const char* part : {"self.query", "self.key", "self.value", "output.dense"}) {
    add_layer(model, block + "attention." + part, {size.hidden, size.hidden}, true);
  }
  add_norm(model, block + "attention.output.LayerNorm", size.hidden);
  add_layer(model, block + "intermediate.dense", {size.intermediate, size.hidden}, true);
  add_layer(model, block + "output.dense", {size.hidden, size.intermediate}, true);
  add_norm(model, block + "output.LayerNorm", size.hidden);
}

void add_bert_heads(Model& model, const Dimensions& size, const BertParts& parts) {
  model.add("cls.predictions.bias", {size.vocabulary});
  add_layer(model, "cls.predictions.transform.dense", {size.hidden, size.hidden}, true);
  add_norm(model, "cls.predictions.transform.LayerNorm", size.hidden);
  if (!size.ties_head) {
    add_layer(model, "cls.predictions.decoder", {size.vocabulary, size.hidden}, true);
  }
  if (parts.has_pooler) {
    add_layer(model, "cls.seq_relationship", {2, size.hidden}, true);
  }
}

void add_attention(Model& model, const std::string& name, std::uint64_t hidden,
                   const LlamaParts& parts) {
  const std::uint64_t queries = parts.heads * parts.head_size;
  const std::uint64_t keys = parts.key_value_heads * parts.head_size;
  add_layer(model, name + "q_proj", {queries, hidden}, parts.input_bias);
  add_layer(model, name + "k_proj", {keys, hidden}, parts.input_bias);
  add_layer(model, name + "v_proj", {keys, hidden}, parts.input_bias);
  add_layer(model, name + "o_proj", {hidden, queries}, parts.output_bias);
  if (parts.head_norms) {
    add_layer(model, name + "q_norm", {parts.head_size}, false);
    add_layer(model, name + "k_norm", {parts.head_size}, false);
  }
}

void add_gated_mlp(Model& model, const std::string& name, std::uint64_t hidden, std::uint64_t inner,
                   bool has_bias) {
  add_layer(model, name + "gate_proj", {inner, hidden}, has_bias);
  add_layer(model, name + "up_proj", {inner, hidden}, has_bias);
  add_layer(model, name + "down_proj", {hidden, inner}, has_bias);
}

// One by one, as checkpoints hold them. Stacked, FSDP2 would pad 8 experts to the number of ranks.
void add_experts(Model& model, const std::string& name, std::uint64_t hidden,
                 const LlamaParts& parts) {
  add_layer(model, name + "gate", {parts.experts, hidden}, false);
  for (std::uint64_t expert = 0; expert < parts.experts; ++expert) {
    add_gated_mlp(model, fmt::format("{}experts.{}.", name, expert), hidden, parts.expert_size,
                  false);
  }
}

}  // namespace

Model gpt2_model(const Dimensions& size, std::uint64_t positions) {
  Model model;
  const std::string base = size.has_head ? "transformer." : "";
  add_layer(model, base + "wte", {size.vocabulary, size.hidden}, false);
  add_layer(model, base + "wpe", {positions, size.hidden}, false);
  for (std::uint64_t layer = 0; layer < size.layers; ++layer) {
    const std::string block = fmt::format("{}h.{}.", base, layer);
    add_norm(model, block + "ln_1", size.hidden);
    add_transposed_layer(model, block + "attn.c_attn", {size.hidden, 3 * size.hidden});
    add_transposed_layer(model, block + "attn.c_proj", {size.hidden, size.hidden});
    add_norm(model, block + "ln_2", size.hidden);
    add_transposed_layer(model, block + "mlp.c_fc", {size.hidden, size.intermediate});
    add_transposed_layer(model, block + "mlp.c_proj", {size.intermediate, size.hidden});
  }
  add_norm(model, base + "ln_f", size.hidden);
  add_untied_head(model, "lm_head", size);
  return model;
}

Model bert_model(const Dimensions& size, const BertParts& parts) {
  Model model;
  const std::string base = size.has_head ? "bert." : "";
  const std::string embeddings = base + "embeddings.";
  add_layer(model, embeddings + "word_embeddings", {size.vocabulary, size.hidden}, false);
  add_layer(model, embeddings + "position_embeddings", {parts.positions, size.hidden}, false);
  add_layer(model, embeddings + "token_type_embeddings", {parts.token_types, size.hidden}, false);
  add_norm(model, embeddings + "LayerNorm", size.hidden);
  for (std::uint64_t layer = 0; layer < size.layers; ++layer) {
    add_bert_block(model, fmt::format("{}encoder.layer.{}.", base, layer), size);
  }
  if (parts.has_pooler) {
    add_layer(model, base + "pooler.dense", {size.hidden, size.hidden}, true);
  }
  if (size.has_head) {
    add_bert_heads(model, size, parts);
  }
  return model;
}

Model llama_model(const Dimensions& size, const LlamaParts& parts) {
  Model model;
  const std::string base = size.has_head ? "model." : "";
  add_layer(model, base + "embed_tokens", {size.vocabulary, size.hidden}, false);
  for (std::uint64_t layer = 0; layer < size.layers; ++layer) {
    const std::string block = fmt::format("{}layers.{}.", base, layer);
    add_attention(model, block + "self_attn.", size.hidden, parts);
    if (parts.experts > 0 && (layer + 1) % parts.sparse_step == 0 &&
        !parts.dense_layers.contains(layer)) {
      add_experts(model, block + "mlp.", size.hidden, parts);
    } else {
      add_gated_mlp(model, block + "mlp.", size.hidden, size.intermediate, parts.mlp_bias);
    }
    add_layer(model, block + "input_layernorm", {size.hidden}, false);
    add_layer(model, block + "post_attention_layernorm", {size.hidden}, false);
  }
  add_layer(model, base + "norm", {size.hidden}, false);
  add_untied_head(model, "lm_head", size);
  return model;
}

}  // namespace collbench

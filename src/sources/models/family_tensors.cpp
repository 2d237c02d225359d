// The parameters of each family, with the names, the shapes and the order of transformers.
#include <fmt/format.h>

#include "collbench/sources/models/families.hpp"

namespace collbench {
namespace {

void add_attention(Model& model, const std::string& name, const Transformer& shape) {
  const std::uint64_t queries = shape.heads * shape.head_size;
  const std::uint64_t keys = shape.key_value_heads * shape.head_size;
  if (shape.has_sinks) {
    model.add(name + "sinks", {shape.heads});
  }
  model.add_layer(name + "q_proj", {queries, shape.hidden}, shape.has_input_bias);
  model.add_layer(name + "k_proj", {keys, shape.hidden}, shape.has_input_bias);
  model.add_layer(name + "v_proj", {keys, shape.hidden}, shape.has_input_bias);
  model.add_layer(name + "o_proj", {shape.hidden, queries}, shape.has_output_bias);
  if (shape.has_head_norms) {
    model.add_layer(name + "q_norm", {shape.head_size}, false);
    model.add_layer(name + "k_norm", {shape.head_size}, false);
  }
}

void add_latent_attention(Model& model, const std::string& name, const Transformer& shape,
                          const LatentAttention& latent) {
  const std::uint64_t queries = shape.heads * shape.head_size;
  if (latent.query_rank == 0) {
    model.add_layer(name + "q_proj", {queries, shape.hidden}, false);
  } else {
    model.add_layer(name + "q_a_proj", {latent.query_rank, shape.hidden}, shape.has_input_bias);
    model.add_layer(name + "q_a_layernorm", {latent.query_rank}, false);
    model.add_layer(name + "q_b_proj", {queries, latent.query_rank}, false);
  }
  const std::uint64_t key_and_value = shape.head_size - latent.rotary_size + latent.value_size;
  model.add_layer(name + "kv_a_proj_with_mqa",
                  {latent.key_value_rank + latent.rotary_size, shape.hidden}, shape.has_input_bias);
  model.add_layer(name + "kv_a_layernorm", {latent.key_value_rank}, false);
  model.add_layer(name + "kv_b_proj", {shape.heads * key_and_value, latent.key_value_rank}, false);
  model.add_layer(name + "o_proj", {shape.hidden, shape.heads * latent.value_size},
                  shape.has_output_bias);
}

void add_gated_mlp(Model& model, const std::string& name, const Transformer& shape,
                   std::uint64_t inner) {
  model.add_layer(name + "gate_proj", {inner, shape.hidden}, shape.has_mlp_bias);
  model.add_layer(name + "up_proj", {inner, shape.hidden}, shape.has_mlp_bias);
  model.add_layer(name + "down_proj", {shape.hidden, inner}, shape.has_mlp_bias);
}

// The experts keep the form of the family's checkpoints. It matters to FSDP2, which pads a stack of
// 8 experts to the number of ranks.
void add_experts(Model& model, const std::string& name, const Transformer& shape, bool is_stacked) {
  const Experts& experts = shape.experts;
  const auto add_stack = [&](const char* layer, std::uint64_t inputs, std::uint64_t outputs) {
    model.add(name + layer, {experts.count, inputs, outputs});
    if (shape.has_mlp_bias) {
      model.add(name + layer + "_bias", {experts.count, outputs});
    }
  };
  if (is_stacked) {
    add_stack("gate_up_proj", shape.hidden, 2 * experts.inner);
    add_stack("down_proj", experts.inner, shape.hidden);
    return;
  }
  for (std::uint64_t expert = 0; expert < experts.count; ++expert) {
    add_gated_mlp(model, fmt::format("{}{}.", name, expert), shape, experts.inner);
  }
}

void add_mixture(Model& model, const std::string& name, const Transformer& shape,
                 const MlpForm& form) {
  const auto add_router = [&] {
    model.add_layer(name + std::string(form.router), {shape.experts.count, shape.hidden},
                    shape.experts.has_router_bias);
  };
  if (form.has_router_first) {
    add_router();
  }
  add_experts(model, name + "experts.", shape, form.stacks_experts);
  if (!form.has_router_first) {
    add_router();
  }
  if (shape.experts.shared_inner > 0) {
    add_gated_mlp(model, fmt::format("{}{}.", name, form.shared_expert), shape,
                  shape.experts.shared_inner);
  }
}

}  // namespace

Model decoder_tensors(const Transformer& shape, const MlpForm& form, bool has_head) {
  const std::string base = has_head ? "model." : "";
  Model model;
  model.add_layer(base + "embed_tokens", {shape.vocabulary, shape.hidden}, false);
  for (std::uint64_t layer = 0; layer < shape.layers; ++layer) {
    const std::string block = fmt::format("{}layers.{}.", base, layer);
    if (shape.latent) {
      add_latent_attention(model, block + "self_attn.", shape, *shape.latent);
    } else {
      add_attention(model, block + "self_attn.", shape);
    }
    const std::string mlp = fmt::format("{}{}.", block, form.name);
    if (shape.has_experts(layer)) {
      add_mixture(model, mlp, shape, form);
    } else {
      add_gated_mlp(model, mlp, shape, shape.inner);
    }
    model.add_layer(block + "input_layernorm", {shape.hidden}, false);
    model.add_layer(block + "post_attention_layernorm", {shape.hidden}, false);
  }
  model.add_layer(base + "norm", {shape.hidden}, false);
  if (has_head && !shape.ties_embeddings) {
    model.add_layer("lm_head", {shape.vocabulary, shape.hidden}, false);
  }
  return model;
}

Model gpt2_tensors(const Transformer& shape, bool has_head) {
  const std::uint64_t hidden = shape.hidden;
  const std::string base = has_head ? "transformer." : "";
  Model model;
  model.add_layer(base + "wte", {shape.vocabulary, hidden}, false);
  model.add_layer(base + "wpe", {shape.learned_positions, hidden}, false);
  for (std::uint64_t layer = 0; layer < shape.layers; ++layer) {
    const std::string block = fmt::format("{}h.{}.", base, layer);
    model.add_norm(block + "ln_1", hidden);
    model.add_transposed_layer(block + "attn.c_attn", {hidden, 3 * hidden});
    model.add_transposed_layer(block + "attn.c_proj", {hidden, hidden});
    model.add_norm(block + "ln_2", hidden);
    model.add_transposed_layer(block + "mlp.c_fc", {hidden, shape.inner});
    model.add_transposed_layer(block + "mlp.c_proj", {shape.inner, hidden});
  }
  model.add_norm(base + "ln_f", hidden);
  if (has_head && !shape.ties_embeddings) {
    model.add_layer("lm_head", {shape.vocabulary, hidden}, false);
  }
  return model;
}

Model bert_tensors(const ModelConfig& config) {
  const std::uint64_t hidden = config.required_dimension("hidden_size");
  const std::uint64_t inner = config.required_dimension("intermediate_size");
  const std::uint64_t vocabulary = config.required_dimension("vocab_size");
  const std::string name = config.class_name();
  const bool has_head = !name.empty() && config.predicts_tokens();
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

}  // namespace collbench

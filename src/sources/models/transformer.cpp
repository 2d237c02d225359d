#include "collbench/sources/models/transformer.hpp"

#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"
#include "collbench/sources/models/families.hpp"
#include "collbench/sources/models/readers.hpp"

namespace collbench {
namespace {

void check_dimensions(const Transformer& shape) {
  if (shape.layers > kMaxLayers) {
    throw InputError("its {} layers are past the limit of {}; use fewer", shape.layers, kMaxLayers);
  }
  if (shape.heads % shape.key_value_heads != 0) {
    throw InputError(
        "its {} key-value heads do not divide its {} attention heads; correct num_key_value_heads",
        shape.key_value_heads, shape.heads);
  }
  if (shape.experts.top_k > shape.experts.count) {
    throw InputError(
        "it sends each token to {} experts, and has only {}; correct "
        "num_experts_per_tok",
        shape.experts.top_k, shape.experts.count);
  }
}

// The heads of GPT-2 change none of its tensors.
void read_gpt2_heads(Transformer& shape, const ModelConfig& config) {
  const auto heads = config.dimension("n_head");
  if (!heads) {
    throw InputError("it has no n_head; add that");
  }
  if (shape.hidden % *heads != 0) {
    throw InputError("its n_head of {} does not divide its n_embd of {}; correct one of them",
                     *heads, shape.hidden);
  }
  shape.heads = shape.key_value_heads = *heads;
  shape.head_size = shape.hidden / *heads;
}

}  // namespace

Transformer transformer_of(const Model& model) try {
  const JsonDocument json = parse_json(model.config.empty() ? "{}" : model.config);
  const ModelConfig config(json);
  const DecoderFamily* const family = decoder_family_of(config);
  if (family == nullptr) {
    throw InputError(
        "it has no config.json of a known decoder ({}); give one, or replace --framework with "
        "--shard, which works for any model",
        decoder_family_names());
  }
  if (!describes_whole_model(json)) {
    // The tensors may have come from safetensors, so that the config has met no limit yet.
    model_from_config(json);
  }
  Transformer shape = family->read(config);
  shape.family = family->name();
  if (shape.family == "gpt2") {
    read_gpt2_heads(shape, config);
  }
  if (shape.experts.count > 0) {
    shape.experts.top_k = config.dimension("num_experts_per_tok").value_or(family->default_top_k);
  }
  check_dimensions(shape);
  return shape;
} catch (const InputError& error) {
  throw InputError("cannot derive a parallel step from the model {}: {}", quote(model.name),
                   error.what());
}

}  // namespace collbench

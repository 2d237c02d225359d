// A model from a Hugging Face config.json, and what is refused or left out of it.
#include <fmt/format.h>

#include "collbench/base/text.hpp"
#include "collbench/sources/models/families.hpp"
#include "collbench/sources/models/readers.hpp"

namespace collbench {
namespace {

constexpr std::string_view kOtherRoutes =
    "give its safetensors (a file, the index or the folder; only headers are read), or a CSV of "
    "its tensors' names and shapes, which scripts/model-table (installed as "
    "collbench-model-table) writes from the config";

bool has_unknown_head(const ModelConfig& config) {
  const std::string name = config.class_name();
  return !config.predicts_tokens() && (!name.ends_with("Model") || name.find("Heads") != name.npos);
}

bool is_known_architecture(const ModelConfig& config) {
  return config.type() == "bert" || decoder_family_of(config) != nullptr;
}

void refuse_unknown_parts(const ModelConfig& config) {
  if (!is_known_architecture(config)) {
    const auto type = config.text("model_type");
    throw InputError(
        "{} (known: bert, {}); {}",
        type ? fmt::format("the architecture {} is unknown", quote(*type))
             : "it has no model_type, so it is no Hugging Face config.json of a known architecture",
        decoder_family_names(), kOtherRoutes);
  }
  if (config.flag("add_cross_attention").value_or(false)) {
    throw InputError("its cross-attention is not known; {}", kOtherRoutes);
  }
  if (config.type() == "bert" &&
      config.text("position_embedding_type").value_or("absolute") != "absolute") {
    throw InputError("its relative positions are not known; {}", kOtherRoutes);
  }
}

Model tensors_of_config(const ModelConfig& config) {
  const DecoderFamily* const family = decoder_family_of(config);
  if (family == nullptr) {
    return bert_tensors(config);
  }
  const Transformer shape = family->read(config);
  if (family->name() == "gpt2") {
    return gpt2_tensors(shape, config.predicts_tokens());
  }
  Model model = decoder_tensors(shape, family->mlp, config.predicts_tokens());
  if (shape.latent && config.count("num_nextn_predict_layers").value_or(0) > 0) {
    model.notes.emplace_back(
        "the layers for multi-token prediction are not counted, as in transformers");
  }
  return model;
}

}  // namespace

bool describes_whole_model(const Json& json) {
  const ModelConfig config(json);
  return is_known_architecture(config) && !config.is_multimodal() && !has_unknown_head(config);
}

Model model_from_config(const Json& json) {
  const ModelConfig config(json);
  refuse_unknown_parts(config);
  Model model = tensors_of_config(config);
  model.config = json_text(json);
  model.dtype = config.dtype();
  if (config.is_multimodal()) {
    model.notes.emplace_back(
        "the config is multimodal, and only the text model is counted; its safetensors files have "
        "the rest");
  }
  if (has_unknown_head(config)) {
    model.notes.push_back("the head of " + quote(config.class_name()) +
                          " is not counted; its safetensors files have it");
  }
  if (find_member(json, "quantization_config") != nullptr) {
    model.notes.emplace_back("quantization_config is ignored: the weights count as unquantized");
  }
  return model;
}

}  // namespace collbench

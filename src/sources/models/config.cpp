#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "collbench/base/text.hpp"
#include "collbench/sources/models/readers.hpp"
#include "collbench/sources/models/settings.hpp"
#include "collbench/sources/models/transformers.hpp"

namespace collbench {
namespace {

constexpr std::string_view kOtherRoutes =
    "give its safetensors (a file, the index or the folder; only headers are read), or a CSV of "
    "its tensors' names and shapes";

// The settings of the text model, which a multimodal config nests under `text_config`.
struct Config : Settings {
  explicit Config(const Json& whole)
      : Settings{members_of(member_of(whole, "text_config")).empty()
                     ? whole
                     : member_of(whole, "text_config")},
        top{whole} {}

  bool is_multimodal() const { return &json != &top.json || top.has("vision_config"); }
  bool ties_head(bool by_default) const {
    return flag("tie_word_embeddings")
        .value_or(top.flag("tie_word_embeddings").value_or(by_default));
  }

  Settings top;
  std::string architecture = top.text("architectures").value_or("");  // Such as LlamaForCausalLM.
};

bool predicts_tokens(std::string_view architecture) {
  constexpr std::array<std::string_view, 5> kEndings{"CausalLM", "LMHeadModel", "MaskedLM",
                                                     "PreTraining", "ConditionalGeneration"};
  return architecture.empty() || std::ranges::any_of(kEndings, [&](std::string_view ending) {
           return architecture.ends_with(ending);
         });
}

Dimensions dimensions_of(const Config& config, bool ties_by_default) {
  return {.layers = config.required_dimension("num_hidden_layers"),
          .hidden = config.required_dimension("hidden_size"),
          .intermediate = config.required_dimension("intermediate_size"),
          .vocabulary = config.required_dimension("vocab_size"),
          .has_head = predicts_tokens(config.architecture),
          .ties_head = config.ties_head(ties_by_default)};
}

Model read_gpt2(const Config& config) {
  const std::uint64_t hidden = config.required_dimension("n_embd");
  return gpt2_model({.layers = config.required_dimension("n_layer"),
                     .hidden = hidden,
                     .intermediate = config.dimension("n_inner").value_or(4 * hidden),
                     .vocabulary = config.required_dimension("vocab_size"),
                     .has_head = predicts_tokens(config.architecture),
                     .ties_head = config.ties_head(true)},
                    config.required_dimension("n_positions"));
}

Model read_bert(const Config& config) {
  if (config.text("position_embedding_type").value_or("absolute") != "absolute") {
    throw InputError(fmt::format("its relative positions are not known; {}", kOtherRoutes));
  }
  Dimensions size = dimensions_of(config, true);
  size.has_head = size.has_head && !config.architecture.empty();
  const std::string& architecture = config.architecture;
  const bool labels_tokens =
      architecture.ends_with("TokenClassification") || architecture.ends_with("QuestionAnswering");
  return bert_model(
      size, {.positions = config.required_dimension("max_position_embeddings"),
             .token_types = config.dimension("type_vocab_size").value_or(2),
             .has_pooler = size.has_head ? architecture.ends_with("PreTraining") : !labels_tokens});
}

// A missing key takes the default of the family's configuration class in transformers.
LlamaParts attention_of(const Config& config, std::optional<std::uint64_t> usual_key_heads,
                        std::optional<std::uint64_t> usual_head_size = std::nullopt) {
  const auto given_or = [&](const char* key, std::optional<std::uint64_t> usual) {
    return config.has(key) ? config.dimension(key) : usual;
  };
  const std::uint64_t heads = config.required_dimension("num_attention_heads");
  const std::uint64_t head_size = given_or("head_dim", usual_head_size)
                                      .value_or(config.required_dimension("hidden_size") / heads);
  if (head_size == 0) {
    throw InputError("its num_attention_heads is above its hidden_size; correct one of them");
  }
  return {heads, given_or("num_key_value_heads", usual_key_heads).value_or(heads), head_size};
}

LlamaParts with_attention_bias(LlamaParts parts, const Config& config) {
  parts.input_bias = parts.output_bias = config.flag("attention_bias").value_or(false);
  return parts;
}

std::uint64_t experts_of(const Config& config) {
  for (const char* key : {"num_local_experts", "n_routed_experts"}) {
    if (const auto experts = config.dimension(key)) {
      return *experts;
    }
  }
  return config.required_dimension("num_experts");
}

Model read_llama(const Config& config) {
  LlamaParts parts = with_attention_bias(attention_of(config, {}), config);
  parts.mlp_bias = config.flag("mlp_bias").value_or(false);
  return llama_model(dimensions_of(config, false), parts);
}

Model read_mistral(const Config& config) {
  return llama_model(dimensions_of(config, false), attention_of(config, 8));
}

Model read_mixtral(const Config& config) {
  const Dimensions size = dimensions_of(config, false);
  LlamaParts parts = attention_of(config, 8);
  parts.experts = experts_of(config);
  parts.expert_size = size.intermediate;
  return llama_model(size, parts);
}

Model read_qwen2(const Config& config) {
  LlamaParts parts = attention_of(config, 32);
  parts.input_bias = true;
  return llama_model(dimensions_of(config, false), parts);
}

Model read_qwen3(const Config& config) {
  LlamaParts parts = with_attention_bias(attention_of(config, 32, 128), config);
  parts.head_norms = true;
  return llama_model(dimensions_of(config, false), parts);
}

Model read_qwen3_moe(const Config& config) {
  LlamaParts parts = with_attention_bias(attention_of(config, 4), config);
  parts.head_norms = true;
  parts.experts = experts_of(config);
  parts.expert_size = config.required_dimension("moe_intermediate_size");
  parts.sparse_step = config.dimension("decoder_sparse_step").value_or(1);
  parts.dense_layers = config.numbers("mlp_only_layers");
  return llama_model(dimensions_of(config, false), parts);
}

struct ModelFamily {
  std::string_view types;  // Its model_type, then those of the multimodal models built on it.
  Model (*read)(const Config&);
};

constexpr auto kModelFamilies = std::to_array<ModelFamily>(
    {{"gpt2", read_gpt2},
     {"bert", read_bert},
     {"llama", read_llama},
     {"mistral", read_mistral},
     {"qwen2 qwen2_vl qwen2_vl_text qwen2_5_vl qwen2_5_vl_text", read_qwen2},
     {"qwen3 qwen3_vl_text", read_qwen3},
     {"mixtral", read_mixtral},
     {"qwen3_moe qwen3_vl_moe_text", read_qwen3_moe}});

const ModelFamily* family_of(const Config& config) {
  const std::string type = lower_case(config.text("model_type").value_or(""));
  for (const ModelFamily& family : kModelFamilies) {
    if (std::ranges::count(split(family.types, ' '), type) > 0) {
      return &family;
    }
  }
  return nullptr;
}

bool has_unknown_head(std::string_view architecture) {
  return !predicts_tokens(architecture) &&
         (!architecture.ends_with("Model") || architecture.find("Heads") != std::string_view::npos);
}

[[noreturn]] void refuse_architecture(const Config& config) {
  std::string known;
  for (const ModelFamily& family : kModelFamilies) {
    known += fmt::format("{}{}", known.empty() ? "" : ", ", split(family.types, ' ').front());
  }
  const auto type = config.text("model_type");
  throw InputError(fmt::format(
      "{} (known: {}); {}",
      type ? fmt::format("the architecture {} is unknown", quote(*type))
           : "it has no model_type, so it is no Hugging Face config.json of a known architecture",
      known, kOtherRoutes));
}

std::optional<DType> stated_dtype(const Config& config) {
  for (const Settings* const settings : {static_cast<const Settings*>(&config), &config.top}) {
    for (const char* key : {"dtype", "torch_dtype"}) {
      if (const auto name = settings->text(key)) {
        return find_dtype(split(*name, '.').back());
      }
    }
  }
  return std::nullopt;
}

}  // namespace

bool describes_whole_model(const Json& json) {
  const Config config(json);
  return family_of(config) != nullptr && !config.is_multimodal() &&
         !has_unknown_head(config.architecture);
}

Model model_from_config(const Json& json) {
  const Config config(json);
  const ModelFamily* const family = family_of(config);
  if (family == nullptr) {
    refuse_architecture(config);
  }
  if (config.flag("add_cross_attention").value_or(false)) {
    throw InputError(fmt::format("its cross-attention is not known; {}", kOtherRoutes));
  }
  Model model = family->read(config);
  model.dtype = stated_dtype(config);
  if (config.is_multimodal()) {
    model.notes.emplace_back(
        "the config is multimodal, and only the text model is counted; its safetensors files have "
        "the rest");
  }
  if (has_unknown_head(config.architecture)) {
    model.notes.push_back(
        fmt::format("the head of {} is not counted; its safetensors files have it",
                    quote(config.architecture)));
  }
  if (config.top.has("quantization_config")) {
    model.notes.emplace_back("quantization_config is ignored: the weights count as unquantized");
  }
  return model;
}

}  // namespace collbench

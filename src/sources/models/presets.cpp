// docs/models.md gives each one's definition and source.
#include "collbench/sources/models/presets.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "collbench/base/text.hpp"
#include "collbench/sources/models/readers.hpp"

namespace collbench {
namespace {

constexpr std::uint64_t kImageNetClasses = 1000;

Model resnet50_preset() {
  Model model;
  const auto add_convolution = [&](const std::string& name, const std::string& norm,
                                   const Shape& shape) {
    model.add_layer(name, shape, false);
    model.add_norm(norm, shape.front());
  };
  add_convolution("conv1", "bn1", {64, 3, 7, 7});
  std::uint64_t inputs = 64;
  std::uint64_t stage = 0;
  for (const int blocks : {3, 4, 6, 3}) {
    const std::uint64_t width = std::uint64_t{64} << stage++;
    for (int number = 0; number < blocks; ++number) {
      const std::string block = fmt::format("layer{}.{}.", stage, number);
      add_convolution(block + "conv1", block + "bn1", {width, inputs, 1, 1});
      add_convolution(block + "conv2", block + "bn2", {width, width, 3, 3});
      add_convolution(block + "conv3", block + "bn3", {4 * width, width, 1, 1});
      if (number == 0) {
        add_convolution(block + "downsample.0", block + "downsample.1", {4 * width, inputs, 1, 1});
      }
      inputs = 4 * width;
    }
  }
  model.add_layer("fc", {kImageNetClasses, inputs}, true);
  return model;
}

// Linear layers in an nn.Sequential, `stride` places apart.
void add_perceptron(Model& model, std::string_view name, std::size_t stride, const Shape& widths) {
  for (std::size_t layer = 0; layer + 1 < widths.size(); ++layer) {
    model.add_layer(fmt::format("{}.{}", name, stride * layer), {widths[layer + 1], widths[layer]},
                    true);
  }
}

Model vgg19_preset() {
  constexpr std::array<std::pair<int, std::uint64_t>, 5> kStages{
      {{2, 64}, {2, 128}, {4, 256}, {4, 512}, {4, 512}}};
  Model model;
  std::uint64_t inputs = 3;
  int place = 0;  // The index in the nn.Sequential, which activations and pooling take up too.
  for (const auto& stage : kStages) {
    for (int layer = 0; layer < stage.first; ++layer, place += 2) {
      model.add_layer(fmt::format("features.{}", place), {stage.second, inputs, 3, 3}, true);
      inputs = stage.second;
    }
    ++place;
  }
  add_perceptron(model, "classifier", 3, {inputs * 7 * 7, 4096, 4096, kImageNetClasses});
  return model;
}

Model dlrm_preset() {
  constexpr std::uint64_t kEmbedding = 128;
  constexpr std::uint64_t kFeatures = 27;  // One from each of 26 tables, and one from bot_l.
  Model model{.notes = {"only dlrm's dense layers are counted: its embedding tables are split "
                        "between the ranks, and their all-to-all depends on the batch size"}};
  add_perceptron(model, "bot_l", 2, {13, 512, 256, kEmbedding});
  add_perceptron(model, "top_l", 2,
                 {kEmbedding + kFeatures * (kFeatures - 1) / 2, 1024, 1024, 512, 256, 1});
  return model;
}

Model unet3d_preset() {
  constexpr std::array<std::uint64_t, 6> kChannels{32, 64, 128, 256, 320, 320};
  Model model;
  const auto add_block = [&](const std::string& block, std::uint64_t inputs, std::uint64_t width) {
    for (const char* half : {".conv1.", ".conv2."}) {
      model.add_layer(block + half + "0", {width, std::exchange(inputs, width), 3, 3, 3}, false);
      model.add_norm(block + half + "1", width);
    }
  };
  const std::size_t lowest = kChannels.size() - 1;
  add_block("input_block", 1, kChannels.front());
  for (std::size_t level = 1; level <= lowest; ++level) {
    add_block(level == lowest ? "bottleneck" : fmt::format("downsample.{}", level - 1),
              kChannels.at(level - 1), kChannels.at(level));
  }
  for (std::size_t level = lowest; level > 0; --level) {
    const std::string block = fmt::format("upsample.{}", lowest - level);
    const std::uint64_t width = kChannels.at(level - 1);
    model.add_transposed_layer(block + ".upsample_conv.0", {kChannels.at(level), width, 2, 2, 2});
    add_block(block, 2 * width, width);
  }
  model.add_layer("output.conv.0", {3, kChannels.front(), 1, 1, 1}, true);
  return model;
}

// A transformer is given by its config.json, and any other model by a function.
struct ModelPreset {
  std::string_view name;
  std::string_view config;
  Model (*make)() = nullptr;
};

constexpr auto kModelPresets = std::to_array<ModelPreset>({
    {"gpt2", R"({"model_type": "gpt2", "n_layer": 12, "n_embd": 768, "vocab_size": 50257,
        "n_positions": 1024, "n_head": 12})"},
    {"bert-base", R"({"model_type": "bert", "num_hidden_layers": 12, "hidden_size": 768,
        "intermediate_size": 3072, "vocab_size": 30522, "max_position_embeddings": 512})"},
    {"llama3-8b", R"({"model_type": "llama", "num_hidden_layers": 32, "hidden_size": 4096,
        "intermediate_size": 14336, "vocab_size": 128256, "num_attention_heads": 32,
        "num_key_value_heads": 8})"},
    {"llama3-70b", R"({"model_type": "llama", "num_hidden_layers": 80, "hidden_size": 8192,
        "intermediate_size": 28672, "vocab_size": 128256, "num_attention_heads": 64,
        "num_key_value_heads": 8})"},
    {"llama3-405b", R"({"model_type": "llama", "num_hidden_layers": 126, "hidden_size": 16384,
        "intermediate_size": 53248, "vocab_size": 128256, "num_attention_heads": 128,
        "num_key_value_heads": 8})"},
    {"mixtral-8x7b", R"({"model_type": "mixtral", "num_hidden_layers": 32, "hidden_size": 4096,
        "intermediate_size": 14336, "vocab_size": 32000, "num_attention_heads": 32,
        "num_key_value_heads": 8, "num_local_experts": 8, "num_experts_per_tok": 2})"},
    {"deepseek-v3", R"({"model_type": "deepseek_v3", "num_hidden_layers": 61, "hidden_size": 7168,
        "intermediate_size": 18432, "vocab_size": 129280, "num_attention_heads": 128,
        "q_lora_rank": 1536, "kv_lora_rank": 512, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64,
        "v_head_dim": 128, "first_k_dense_replace": 3, "n_routed_experts": 256,
        "n_shared_experts": 1, "moe_intermediate_size": 2048, "num_experts_per_tok": 8,
        "num_nextn_predict_layers": 1})"},
    {"resnet50", "", resnet50_preset},
    {"vgg19", "", vgg19_preset},
    {"dlrm", "", dlrm_preset},
    {"unet3d", "", unet3d_preset},
});

}  // namespace

std::optional<Model> preset_model(std::string_view name) {
  for (const ModelPreset& preset : kModelPresets) {
    if (lower_case(trim(name)) == preset.name) {
      Model model =
          preset.make != nullptr ? preset.make() : model_from_config(parse_json(preset.config));
      model.name = preset.name;
      return model;
    }
  }
  return std::nullopt;
}

std::string preset_model_names() {
  return joined(mapped(kModelPresets, &ModelPreset::name));
}

}  // namespace collbench

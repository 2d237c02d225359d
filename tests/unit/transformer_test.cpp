#include "collbench/sources/models/transformer.hpp"

#include <gmock/gmock.h>

#include "collbench/sources/models/presets.hpp"
#include "collbench/sources/models/readers.hpp"

namespace collbench {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::Optional;

Transformer transformer_with(const std::string& settings) {
  return transformer_of(model_from_config(parse_json("{" + settings + R"(, "hidden_size": 16,
      "intermediate_size": 10, "num_hidden_layers": 3, "num_attention_heads": 8, "vocab_size": 7,
      "num_local_experts": 9})")));
}

TEST(Transformer, Gpt2HasAKeyAndAValueForEachHead) {
  const Transformer shape = transformer_of(preset_model("gpt2").value());
  EXPECT_THAT((std::array{shape.heads, shape.key_value_heads, shape.head_size, shape.inner,
                          shape.learned_positions}),
              ElementsAre(12, 12, 64, 3072, 1024));
  EXPECT_TRUE(shape.has_input_bias && shape.has_output_bias && shape.has_mlp_bias &&
              shape.has_norm_bias && shape.ties_embeddings && !shape.has_gated_mlp);
}

TEST(Transformer, KimiIsOfDeepSeeksFamilyAndIgnoresItsHeadDim) {
  const Transformer shape = transformer_with(R"("model_type": "kimi_k2", "head_dim": 4,
      "num_key_value_heads": 128, "q_lora_rank": null, "kv_lora_rank": 13, "qk_nope_head_dim": 6,
      "qk_rope_head_dim": 4, "v_head_dim": 9, "moe_intermediate_size": 5, "n_shared_experts": 3,
      "first_k_dense_replace": 1, "num_experts_per_tok": 6)");
  EXPECT_EQ(shape.family, "deepseek_v3");
  EXPECT_THAT((std::array{shape.key_value_heads, shape.head_size}), ElementsAre(8, 10));
  EXPECT_THAT(shape.latent, Optional(FieldsAre(0, 13, 4, 9)));
  EXPECT_THAT(shape.experts, FieldsAre(9, 6, 5, 15, false, ElementsAre(false, true, true)));
}

TEST(Transformer, AMissingTopKIsTheFamilysDefault) {
  EXPECT_EQ(transformer_with(R"("model_type": "mixtral")").experts.top_k, 2);
  EXPECT_EQ(transformer_with(R"("model_type": "gpt_oss")").experts.top_k, 4);
  EXPECT_EQ(transformer_with(R"("model_type": "llama4_text")").experts.top_k, 1);
}

TEST(Transformer, AModelWhoseLayersAreAllDenseHasNoExperts) {
  const Transformer shape =
      transformer_with(R"("model_type": "qwen3_moe", "decoder_sparse_step": 4)");
  EXPECT_THAT(shape.experts, FieldsAre(0, 0, 0, 0, false, ElementsAre()));
  EXPECT_EQ(shape.inner, 10);
}

}  // namespace
}  // namespace collbench

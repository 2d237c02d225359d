// To be removed with its last caller, which should use model_from_config.
#pragma once

#include "collbench/sources/models/readers.hpp"

namespace collbench {

struct Dimensions {
  int layers, hidden, intermediate, vocabulary;
};
struct LlamaParts {
  int heads, key_value_heads, head_size;
};

inline Model llama_model(const Dimensions& size, const LlamaParts& parts) {
  using std::to_string;
  return model_from_config(
      parse_json(R"({"model_type": "llama", "num_hidden_layers": )" + to_string(size.layers) +
                 R"(, "hidden_size": )" + to_string(size.hidden) + R"(, "intermediate_size": )" +
                 to_string(size.intermediate) + R"(, "vocab_size": )" + to_string(size.vocabulary) +
                 R"(, "num_attention_heads": )" + to_string(parts.heads) + R"(, "head_dim": )" +
                 to_string(parts.head_size) + "}"));
}

}  // namespace collbench

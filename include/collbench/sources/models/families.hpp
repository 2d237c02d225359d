// The architectures whose Hugging Face configs are read.
#pragma once

#include <string>
#include <string_view>

#include "collbench/sources/models/config.hpp"
#include "collbench/sources/models/transformer.hpp"

namespace collbench {

// How a family's checkpoints name and hold the tensors of an MLP.
struct MlpForm {
  std::string_view name = "mlp";
  std::string_view router = "gate";
  std::string_view shared_expert;
  bool has_router_first = true;
  bool stacks_experts = false;
};

struct DecoderFamily {
  std::string_view types;  // Its model_type, then those of the models that are built on it.

  // Reads only what decides the tensors, which is all that sharding asks of a config. That leaves
  // out Transformer::family, the experts' top_k, and GPT-2's heads.
  Transformer (*read)(const ModelConfig&);
  std::uint64_t default_top_k = 0;
  MlpForm mlp;

  std::string_view name() const { return types.substr(0, types.find(' ')); }
};

// Null if the config is of no such family.
const DecoderFamily* decoder_family_of(const ModelConfig& config);

// The names as a list for a message.
std::string decoder_family_names();

// The parameters as transformers defines them. A model without a head is the base class.
Model gpt2_tensors(const Transformer& shape, bool has_head);
Model decoder_tensors(const Transformer& shape, const MlpForm& form, bool has_head);
Model bert_tensors(const ModelConfig& config);

}  // namespace collbench

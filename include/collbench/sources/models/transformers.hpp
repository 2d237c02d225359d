// The parameters of Hugging Face's transformers, from their dimensions.
#pragma once

#include <cstdint>
#include <set>

#include "collbench/sources/models/model.hpp"

namespace collbench {

struct Dimensions {
  std::uint64_t layers = 0;
  std::uint64_t hidden = 0;
  std::uint64_t intermediate = 0;
  std::uint64_t vocabulary = 0;
  bool has_head = true;  // For predicting tokens.
  bool ties_head = false;
};

Model gpt2_model(const Dimensions& size, std::uint64_t positions);

struct BertParts {
  std::uint64_t positions = 0;
  std::uint64_t token_types = 2;
  bool has_pooler = true;  // With a head, it also predicts the next sentence.
};

Model bert_model(const Dimensions& size, const BertParts& parts);

// What the members of the Llama family differ in.
struct LlamaParts {
  std::uint64_t heads = 0;
  std::uint64_t key_value_heads = 0;
  std::uint64_t head_size = 0;
  bool input_bias = false;  // On the attention's query, key and value.
  bool output_bias = false;
  bool mlp_bias = false;
  bool head_norms = false;

  std::uint64_t experts = 0;
  std::uint64_t expert_size = 0;
  std::uint64_t sparse_step = 1;  // Every layer whose number, from 1, is a multiple has experts,
  std::set<std::uint64_t> dense_layers;  // unless it is one of these, from 0.
};

Model llama_model(const Dimensions& size, const LlamaParts& parts);

}  // namespace collbench

// The parameters of PyTorch's layers.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "collbench/sources/models/model.hpp"

namespace collbench {

// A bias has one element for each of the weight's first dimension.
inline void add_layer(Model& model, const std::string& name, Shape weight, bool has_bias) {
  const std::uint64_t outputs = weight.front();
  model.add(name + ".weight", std::move(weight));
  if (has_bias) {
    model.add(name + ".bias", {outputs});
  }
}

// For the layers whose weight has its inputs first: GPT-2's Conv1D, and transposed convolutions.
inline void add_transposed_layer(Model& model, const std::string& name, const Shape& weight) {
  model.add(name + ".weight", weight);
  model.add(name + ".bias", {weight.at(1)});
}

// With a scale and a shift.
inline void add_norm(Model& model, const std::string& name, std::uint64_t channels) {
  add_layer(model, name, {channels}, true);
}

}  // namespace collbench

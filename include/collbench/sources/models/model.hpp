#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/core/workload/dtype.hpp"

namespace collbench {

using Shape = std::vector<std::uint64_t>;  // Empty for a scalar.

struct ModelTensor {
  std::string name;
  Shape shape;
  std::uint64_t elements = 1;
};

// The parameters of a model, in the order of its definition where that is known.
struct Model {
  std::string name;
  std::vector<ModelTensor> tensors;
  std::uint64_t elements = 0;
  std::optional<DType> dtype;      // If its description names one.
  std::string config;              // The JSON of the config that it comes from, if any.
  std::vector<std::string> notes;  // What was left out or assumed.

  // Throws InputError past a limit, and for a name that is not text.
  void add(std::string tensor, Shape shape);

  // These add the parameters of PyTorch's layers. A weight has its outputs first, except in a
  // transposed layer such as GPT-2's Conv1D. A norm has a scale and a shift.
  void add_layer(const std::string& layer, const Shape& weight, bool has_bias);
  void add_transposed_layer(const std::string& layer, const Shape& weight);
  void add_norm(const std::string& layer, std::uint64_t size) { add_layer(layer, {size}, true); }
};

// Such as `64x3x7x7`, or `scalar`.
std::string format_shape(const Shape& shape);

// Throws InputError if the model has no elements, or two tensors with one name.
void check_model(const Model& model);

// A model as JSON, for sending to other ranks. Its notes are not included.
std::string encode_model(const Model& model);
Model decode_model(std::string_view text);

// Tensors that are gathered or reduced together.
struct ModelUnit {
  std::string name;
  std::vector<std::size_t> tensors;
};

// The first unit is `root`, which holds all that is outside the repeated blocks and may be empty.
// Each block follows.
std::vector<ModelUnit> units_of(const Model& model);

std::uint64_t elements_in(const Model& model, const ModelUnit& unit);

}  // namespace collbench

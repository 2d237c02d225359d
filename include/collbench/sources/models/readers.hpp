// The ways to describe a model. The readers throw InputError with the cause alone.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/sources/models/model.hpp"
#include "collbench/sources/models/model_json.hpp"

namespace collbench {

// Whether the config names a known family, and leaves no part of the model out.
bool describes_whole_model(const ModelJson& config);
Model model_from_config(const ModelJson& config);

// CSV, or any table of names and shapes.
Model model_from_table(std::string_view text);

// By its first bytes.
bool looks_like_safetensors(std::string_view start);

// A checkpoint, as the headers of its files are added.
class Checkpoint {
 public:
  void add_file(const std::string& path);

  std::size_t entries() const { return stored_.tensors.size() + buffers_.size(); }

  // With the tensors in the natural order of their names.
  Model model() const;

 private:
  Model stored_;
  std::vector<std::string> buffers_;
  std::map<std::string, std::uint64_t> elements_by_type_;
};

}  // namespace collbench

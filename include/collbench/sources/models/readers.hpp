// A reader for each way to describe a model. Their errors give the cause but not the file's name.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/base/json.hpp"
#include "collbench/sources/models/model.hpp"

namespace collbench {

// Whether a Hugging Face config.json names a known family, and leaves no part of the model out.
bool describes_whole_model(const Json& config);
Model model_from_config(const Json& config);

// Reads CSV, or any table of names and shapes.
Model model_from_table(std::string_view text);

// Takes a file's first bytes.
bool looks_like_safetensors(std::string_view start);

// Collects the tensors of a checkpoint from the headers of its safetensors files.
class Checkpoint {
 public:
  void add_file(const std::string& path);

  std::size_t entries() const { return stored_.tensors.size() + buffers_.size(); }

  // The tensors are sorted by name, with `layers.2` before `layers.10`.
  Model model() const;

 private:
  Model stored_;
  std::vector<std::string> buffers_;
  std::map<std::string, std::uint64_t> elements_by_type_;
};

}  // namespace collbench

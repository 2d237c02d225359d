#pragma once

#include <set>

#include "collbench/base/json.hpp"
#include "collbench/core/workload/dtype.hpp"

namespace collbench {

// The settings of a Hugging Face config.json's text model, which a multimodal config nests under
// `text_config`. The getters return nothing for a setting that is missing or null, and throw
// InputError for one of the wrong kind.
class ModelConfig {
 public:
  explicit ModelConfig(const Json& json);

  bool is_multimodal() const {
    return &text_ != &top_ || find_member(top_, "vision_config") != nullptr;
  }
  bool has(std::string_view key) const { return find_member(text_, key) != nullptr; }
  bool is_list(std::string_view key) const { return setting(key).IsArray(); }

  std::string type() const;  // Its model_type in lower case, or empty.
  std::optional<DType> dtype() const;

  // The class that the config was saved from, such as LlamaForCausalLM, or empty.
  std::string class_name() const { return text("architectures").value_or(""); }
  bool predicts_tokens() const;  // Assumed if no class is named.

  std::optional<std::string> text(std::string_view key) const;  // Of a list, its first string.
  std::optional<bool> flag(std::string_view key) const;
  std::optional<std::uint64_t> count(std::string_view key, std::uint64_t least = 0) const;
  std::optional<std::uint64_t> dimension(std::string_view key) const { return count(key, 1); }
  std::uint64_t required_dimension(std::string_view key) const;
  std::set<std::uint64_t> numbers(std::string_view key) const;

 private:
  const Json& setting(std::string_view key) const;
  void require(bool is_right, std::string_view key, std::string_view wanted) const;

  const Json& top_;
  const Json& text_;
};

}  // namespace collbench

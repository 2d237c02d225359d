#include "collbench/sources/models/config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <climits>

#include "collbench/base/text.hpp"

namespace collbench {
namespace {

// The items of a setting that is a list, or else the setting itself. An object counts as missing,
// since a multimodal config may have one with a value for each of its models.
std::span<const Json> values_of(const Json& value) {
  return value.IsArray() || value.IsObject() || value.IsNull() ? items_of(value)
                                                               : std::span(&value, 1);
}

}  // namespace

ModelConfig::ModelConfig(const Json& json)
    : top_(json),
      text_(members_of(member_of(json, "text_config")).empty() ? json
                                                               : member_of(json, "text_config")) {}

// A multimodal config names its class at the top, and may give its type and its tying only there.
const Json& ModelConfig::setting(std::string_view key) const {
  const bool is_shared = key.ends_with("dtype") || key == "tie_word_embeddings";
  const bool is_at_top = key == "architectures" || (is_shared && member_of(text_, key).IsNull());
  return member_of(is_at_top ? top_ : text_, key);
}

void ModelConfig::require(bool is_right, std::string_view key, std::string_view wanted) const {
  if (!is_right) {
    throw InputError("its {} is {:.200}; make it {}", key, readable(json_text(setting(key))),
                     wanted);
  }
}

std::string ModelConfig::type() const {
  return lower_case(text("model_type").value_or(""));
}

std::optional<DType> ModelConfig::dtype() const {
  const auto name = text(text("dtype") ? "dtype" : "torch_dtype");
  return name ? find_dtype(split(*name, '.').back()) : std::nullopt;
}

bool ModelConfig::predicts_tokens() const {
  constexpr std::array kEndings{"CausalLM", "LMHeadModel", "MaskedLM", "PreTraining",
                                "ConditionalGeneration"};
  const std::string name = class_name();
  return name.empty() ||
         std::ranges::any_of(kEndings, [&](const char* end) { return name.ends_with(end); });
}

std::optional<std::string> ModelConfig::text(std::string_view key) const {
  const auto values = values_of(setting(key));
  require(values.empty() || values[0].IsString(), key, "a string");
  return values.empty() ? std::nullopt : std::optional<std::string>(string_of(values[0]));
}

std::optional<bool> ModelConfig::flag(std::string_view key) const {
  const auto values = values_of(setting(key));
  require(values.empty() || values[0].IsBool(), key, "true or false");
  return values.empty() ? std::nullopt : std::optional(values[0].GetBool());
}

// The limit keeps the product of two dimensions from overflowing.
std::optional<std::uint64_t> ModelConfig::count(std::string_view key, std::uint64_t least) const {
  const auto values = values_of(setting(key));
  const auto number = values.size() == 1 ? whole_number(values[0]) : std::nullopt;
  require(values.empty() || (number && *number >= least && *number <= INT_MAX), key,
          fmt::format("one whole number from {} to the limit of {}", least, INT_MAX));
  return number;
}

std::uint64_t ModelConfig::required_dimension(std::string_view key) const {
  if (const auto found = dimension(key)) {
    return *found;
  }
  throw InputError("it has no {}; add that, or give the model's safetensors files", key);
}

std::set<std::uint64_t> ModelConfig::numbers(std::string_view key) const {
  std::set<std::uint64_t> all;
  for (const Json& value : values_of(setting(key))) {
    require(whole_number(value).has_value(), key, "a list of whole numbers");
    all.insert(whole_number(value).value_or(0));
  }
  return all;
}

}  // namespace collbench
